"""Whether a request may go on, and what it asks for. Money and rates are `billing`'s concern.

permissions.py   may this key use this route and these models? It gives `Admitted`
intake.py        reads the body, within what one worker can hold
inspector.py     has what is new in the body inspected: here if that is quick, else in a helper
inquiry.py       lets a request go on while the rules that can't refuse it are still to run
inspection.py    parses, checks and perhaps repairs it, which gives an `Inspection`
survey.py        what an inspection notes for the later phases, with the help of:
demand.py        what decides the request's cost
extent.py        how much its prompt holds
prefixes.py      which part of that an earlier request already sent
notes.py         what is kept of a known prefix for holds, routing and savings; noting.py adds to it
chat.py          what is read of a chat completion
choice.py        which real models it may go to, and what it needs of a platform
affinity.py      what ties it to one upstream
"""
