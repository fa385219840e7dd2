"""Reading the effect of settings from `qodersbx plan --json`."""

import json


def ours(**keys):
    return {"qodersbx": keys}


def sandbox(**keys):
    return {"tools": {"sandbox": keys}}


def inline(settings):
    return ["--settings", json.dumps(settings)]


def project(box, settings, name="settings.json"):
    return box.write(f".qoder/{name}", settings)


class Plan:
    def __init__(self, box, *options, **keywords):
        result = box.cli("plan", "--json", *options, **keywords).ok()
        self.err, self.out, self.fields = result.err, result.out, result.json()

    def __getitem__(self, name):
        return self.fields[name]

    def access(self, path):
        """Of the mount at exactly this path, or None."""
        return {mount["path"]: mount["access"] for mount in self["mounts"]}.get(str(path))
