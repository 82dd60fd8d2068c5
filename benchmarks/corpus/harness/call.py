"""Usage: call.py SIDE FUNCTION PARAMETER..."""

import json
import runpy
import sys


class Refused(Exception):
    pass


side, name, *parameters = sys.argv[1:]
function = runpy.run_path(f"{side}_code/code.py", {"Refused": Refused})[name]
for line in sys.stdin:
    case = json.loads(line)
    try:
        answer = {"output": function(*(case["input"].get(parameter) for parameter in parameters))}
    except Refused as error:
        answer = {"error": {"kind": "refused", "message": str(error)}}
    except Exception as error:
        answer = {"fault": repr(error)}
    print(json.dumps({"id": case["id"], **answer}), flush=True)
