"""A command under `sekimori run` that a test can go on talking to."""

import subprocess

# It runs each line that it is sent, and ends its answer with one line break.
OBEDIENT = 'echo ready; while read -r line; do eval "$line" 2>&1 | tr -d "\\r\\n"; echo; done'


def converse(shop, *options):
    """Starts a run, and gives a function that has it carry a command out."""
    process = shop.start(shop.confined(["sh", "-c", OBEDIENT], *options), stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n", process.stderr.read()

    def ask(command):
        print(command, file=process.stdin, flush=True)
        return process.stdout.readline().rstrip("\n")

    ask.process = process
    return ask
