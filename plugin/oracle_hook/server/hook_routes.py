"""The answers about the hook's history. `routes.py` lists them. None runs a check, or anything of a project's."""

from typing import TYPE_CHECKING

from oracle_hook.history.advice import advice_for
from oracle_hook.history.decisions import find_decision, page_of_decisions, page_of_sessions
from oracle_hook.history.projects import KnownProject, find_project, list_projects
from oracle_hook.history.stats import by_day, figures
from oracle_hook.hook.totals import Totals
from oracle_hook.store.records import Record

if TYPE_CHECKING:
    from oracle_hook.server.routes import ApiRequest

_CHART_DAYS = 30


def decisions(api: "ApiRequest") -> Record:
    return page_of_decisions(api.choice("source"), api.limit, api.query.get("before"), [api.target])


def decision(api: "ApiRequest") -> Record:
    return find_decision(api.path["decision_id"], [api.target]).to_json()


def log(api: "ApiRequest") -> str:
    return find_decision(api.path["decision_id"], [api.target]).read_log(api.path["index"])


def projects(api: "ApiRequest") -> Record:
    limit, found = api.limit, list_projects([api.target])
    totals = [_totals_of(each) for each in found]
    listed = [each.to_json() | {"stats": figures(own)} for each, own in zip(found[:limit], totals, strict=False)]
    return {"projects": listed, "left_out": len(found) - len(listed), "days": by_day(totals, _CHART_DAYS)}


def project(api: "ApiRequest") -> Record:
    limit, found = api.limit, find_project(api.path["project_id"], [api.target])
    totals = _totals_of(found)
    return found.to_json() | {
        "stats": figures(totals),
        "advice": advice_for(found.path, totals.recent) if found.path else [],
        "days": by_day([totals], _CHART_DAYS),
        **page_of_sessions(found, limit, api.query.get("before")),
    }


def _totals_of(project: KnownProject) -> Totals:
    return Totals.read(project.path) if project.path else Totals()
