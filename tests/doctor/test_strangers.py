import shutil

from oracle_hook.install.entries import SCRIPT
from oracle_hook.store.records import project_dir


def test_a_script_that_came_with_the_repository_is_not_run(clinic):
    clinic.install()
    shutil.rmtree(project_dir(clinic.root))
    assert clinic.codes() == []
    clinic.project.write(SCRIPT, clinic.project.read(SCRIPT).replace("\nevent=", "\ntouch ran\nevent="))
    assert clinic.codes() == ["not_probed"]
    assert not (clinic.root / "ran").exists()
