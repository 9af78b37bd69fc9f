"""A configuration, there and back."""

import json

from fckit_f90 import fckit_module

settings = fckit_module.fckit_configuration()
settings.set("sizes", [1.5, 2.5])
settings.set("name", "sphere")
assert json.loads(settings.json()) == {"sizes": [1.5, 2.5], "name": "sphere"}
assert settings.get_string("name") == (True, "sphere")
assert fckit_module.fckit_yamlconfiguration("{answer: 42}").get_int32("answer", 0) == (True, 42)
