"""What `boundline --help` says of the commands. It is written here so that showing it imports no plugin."""

SECTIONS = {
    "The path": {
        "init": "Detect the project and its checks.",
        "goal": "State a goal, which starts a session.",
        "plan": "Turn the goal into bounded steps.",
        "run": "Do the work and verify it, or resume.",
        "status": "Show how the session stands.",
        "next": "Give the one command to type next.",
        "inspect": "Show the timeline, or one event in full.",
        "queue": "Work through many goals at once, in one repository or many.",
    },
    "Answer, read or take back": {
        "approve": "Allow what is waiting.",
        "reject": "Refuse what is waiting.",
        "revise": "Give feedback on the work, and have the worker take it up.",
        "diff": "Show what the session has changed.",
        "land": "Verify results together with your files, and put them in your folder.",
        "undo": "Take back the session's change, and keep your own edits.",
        "report": "Write a session as one HTML page.",
        "evidence": "Verify or export the evidence of a completed session.",
    },
    "Judge any change, with no session": {
        "check": "Run the checks and the other guardians on it.",
        "review": "Have a council of models review it.",
        "judge": "Have a model score it by a rubric.",
    },
    "Set up": {
        "demo": "Watch a small local model fix a real bug.",
        "probe": "Say whether a run could start.",
        "config": "Show or change settings.",
        "models": "Show the models at hand, and keep their keys.",
        "allowed": "List or revoke what you have allowed for good.",
        "integrate": "Let your coding agent or editor call Boundline.",
        "mcp": "Serve the Model Context Protocol.",
    },
    "Look after the workspace": {
        "session": "List, resume, abandon or prune sessions.",
        "checkpoint": "List, restore or prune the saved states of your files.",
        "index": "Search the code, and keep its index.",
        "memory": "List, forget or promote what runs have learnt.",
        "stats": "Sum up all sessions.",
    },
    "Extend": {
        "plugins": "List the installed plugins.",
        "guardian": "List, switch, waive or write guardians.",
        "adapter": "Select, write or test an adapter.",
        "govern": "Have Canon govern a goal.",
    },
}
SUMMARIES = {name: summary for section in SECTIONS.values() for name, summary in section.items()}
