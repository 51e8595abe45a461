"""What is asked, and how it is scored."""

# Task names whose module serves several of them.
SERVED_BY: dict[str, str] = {
    **dict.fromkeys(("promise", "sample", "dronology", "leeds", "reqview", "wasp"), "requirements"),
    **dict.fromkeys(("math", "math500", "aime", "gsm8k", "drop", "bbh", "mmlu_pro"), "questions"),
    **dict.fromkeys(("humaneval", "mbpp"), "coding"),
}
