"""A sandbox that is a clone of github.com/acme/app, where the clients that would leave the machine are stand-ins."""

ORIGIN = '[remote "origin"]\n\turl = git@github.com:acme/app.git\n'


def make_clone(box, **programs):
    box.git("init", "-q")
    box.write(".git/config", box.read(".git/config") + ORIGIN)
    for name, script in programs.items():
        box.program(name, script)
    return box
