"""A project's set-up: `.servo/oracle.toml`, or servo's manifest and `oracle.sh`. Standard library only."""

CONFIG_FILE = ".servo/oracle.toml"
SERVO_MANIFEST = ".servo/install.json"
SERVO_ORACLE = "oracle.sh"
