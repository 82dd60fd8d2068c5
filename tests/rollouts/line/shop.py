"""The project that the state machine migrates. All of it is shell built-ins, so that a call costs one small process.

a and b edit and read port/shared.sh, and c depends on both.
"""

import tomlkit

from tests.rollouts.line.invariants import HIGH_RISK

TASKS = "abc"
AFTER = {"c": ["a", "b"]}
HOLD_S = 30
LIVE_INPUT = "77"  # in no case

RIGHT = "run() { out=$(($1 * 2 + BONUS)); }"
LATENT = f"run() {{ out=$(($1 * 2 + BONUS + ($1 == {LIVE_INPUT}))); }}"
WRONG = "run() { out=$(($1 + 1000)); }"
SHARED = "BONUS=1\n" + "".join(f"{part}\n" for part in [*["#"] * 7, "# top", *["#"] * 7, "# bottom"])

_HARNESS = """\
[ $1 = port ] && . ./port/shared.sh
. ./$1/$LIKEWISE_TASK.sh
while read -r line; do
  id=${line#*:} given=${line##*:}
  run ${given%?}
  echo "{\\"id\\":${id%%,*},\\"output\\":$out}"
done
"""

# It does once what the file plan-<task> says, and otherwise writes right code. Each line that it writes is unique.
_CODER = f"""\
state=$1 task=$LIKEWISE_TASK plan=
while read -r line; do
  case $line in *order-*) n=${{line##*order-}}; echo "0 told $task order-${{n%%[!0-9]*}} -" >> "$state/log" ;; esac
done
(IFS=,; set -- notes/*; echo "0 coded $task $* -" >> "$state/log")
read -r serial < "$state/serial"; echo $((serial + 1)) > "$state/serial"
read -r plan < "$state/plan-$task"; echo > "$state/plan-$task"
stamp="by $task $serial" code='{RIGHT}' bonus=BONUS=1 shared=
case $plan in *latent*) code='{LATENT}' ;; esac
case $plan in *breaks*) code='run() {{ out=$(($1 * 2 + 1)); }}' bonus="BONUS=2 # $stamp" ;; esac
case $plan in *risky*) echo "# $stamp" > {HIGH_RISK}-$task ;; esac
echo "$code # $stamp" > port/$task.sh
while read -r line; do
  case $plan:$line in
    *:BONUS=*) line=$bonus ;;
    *top*":# top"*) line="# top $stamp" ;;
    *bottom*":# bottom"*) line="# bottom $stamp" ;;
  esac
  shared="$shared$line
"
done < port/shared.sh
printf %s "$shared" > port/shared.sh
"""

# As production.py's, but a hook hangs once, for as long as the test holds a pipe open. Whoever reads the log times it.
_HOOK = f"""\
state=$1 hook=$2 value=${{3:--}} task=$LIKEWISE_TASK
log() {{ echo "0 $1 ${{2:-$task}} $value $$" >> "$state/log"; }}
case $hook in deploy|set) log "$hook" ;; esac
if [ -p "$state/hung-$hook-$task" ]; then
  exec 3< "$state/hung-$hook-$task"; rm "$state/hung-$hook-$task"
  log hung; : > "$state/hanging-$hook-$task"; read -r _ <&3
fi
if [ -e "$state/broken-$hook-$task" ]; then log "$hook-failed"; echo "the service is down" >&2; exit 1; fi
case $hook in
  deploy) log deploy-done ;;
  set) echo "$value" > "$state/percent-$task"; log set-done ;;
  get) read -r value < "$state/percent-$task"; echo $value ;;
  health) if [ -e "$state/sick-$task" ]; then
            read -r blamed < "$state/sick-$task"; value={LIVE_INPUT}; log failed-on $blamed
            echo '{{"samples": 500, "errors": 0, "mismatches": 1, "inputs": [{LIVE_INPUT}], "task": "'$blamed'"}}'
          else echo '{{"samples": 500, "errors": 0, "mismatches": 0}}'; fi ;;
esac
"""


def files(state, scope):
    """`state` is the folder of the hooks' log. `scope` is None for no [rollout]."""
    config = {
        "goal": "Port it",
        "source": ["legacy/{task}.sh"],
        "write": ["port/**"],
        "spec": "none",
        "coder": {"command": f"sh harness/coder.sh {state}"},
        "verify": {
            "old": "sh harness/run.sh legacy",
            "new": "sh harness/run.sh port",
            "cases": "cases/{task}.jsonl",
            "mutants": 0,
            "timeout_s": 600,
        },
        "review": {"approvals": {"low": 1, "medium": 1, "high": 1}, "high": [f"{HIGH_RISK}*"]},
        "limits": {"retries": 1, "replans": 1},
        "task": [{"name": name, "after": AFTER.get(name, [])} for name in TASKS],
    }
    if scope:
        commands = {"deploy": "deploy {commit}", "set": "set {percent}", "get": "get", "health": "health"}
        hooks = {name: f"sh ops/hook {state} {words}" for name, words in commands.items()}
        config["rollout"] = {**hooks, "scope": scope, "steps": [10, 100], "hold_s": HOLD_S}
    return {
        "likewise.toml": tomlkit.dumps(config),
        "harness/run.sh": _HARNESS,
        "harness/coder.sh": _CODER,
        "ops/hook": _HOOK,
        "port/shared.sh": SHARED,
        **{f"legacy/{name}.sh": "run() { out=$((1 + $1 + $1)); }\n" for name in TASKS},
        **{f"cases/{name}.jsonl": '{"id": "c1", "input": 1}\n{"id": "c2", "input": 20}\n' for name in TASKS},
    }


def state_files():
    percents = {f"percent-{flag}": "0\n" for flag in (*TASKS, "run")}
    return {"log": "", "serial": "0\n", **percents, **{f"plan-{name}": "\n" for name in TASKS}}


def handed_in(state, task, reason):
    """Right code, which logs that it has been run."""
    return f'{RIGHT}; [ "$CHECKER" ] || echo "0 ran {task} {reason} -" >> {state}/log\n'
