"""`--scope plugin`: no settings file is edited. The user's word is recorded, and the plugin's hooks read it."""

from oracle_hook.errors import Refusal
from oracle_hook.install.place import Place
from oracle_hook.store.location import record_location
from oracle_hook.store.locks import Busy
from oracle_hook.store.opt_ins import opted_in_projects, set_opted_in


def is_opted_in(place: Place) -> bool:
    return str(place.root) in opted_in_projects()


def change_opt_in(place: Place, wanted: bool) -> None:
    if "\n" in str(place.root):
        raise Refusal("usage", "The project's path has a line break in it; rename its folder, or use another scope.")
    try:
        if wanted:
            record_location()
        if is_opted_in(place) != wanted:
            set_opted_in(str(place.root), wanted)
    except OSError as error:
        raise Refusal(
            "settings_unwritable", f"{place.name} cannot be written ({error.strerror}); fix that and try again."
        ) from None
    except Busy:
        raise Refusal("settings_unwritable", f"Another install is still writing {place.name}; try again.") from None
