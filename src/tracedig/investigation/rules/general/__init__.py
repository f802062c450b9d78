def explain(run, signals):
    return []
