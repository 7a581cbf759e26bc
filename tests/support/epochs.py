"""Carries out a plan, to give the next epoch."""

from instances.reading import to_instance


def advance(epoch, plan, seconds=60):
    """Victims go back to waiting. A job with a plain `runtime` ends when it has run that long."""
    document = epoch.to_document()
    settled = {entry.job: entry for entry in (*plan.placements, *plan.moves, *plan.resizes)}
    evicted = {eviction.job for eviction in plan.evictions}
    jobs = []
    for job in document["jobs"]:
        if job["name"] in settled:
            replicas = [replica.model_dump() for replica in settled[job["name"]].replicas]
            job["running"] = {"remaining": job.get("runtime"), **job.get("running", {}), "replicas": replicas}
            job.pop("promised", None)
        elif job["name"] in evicted:
            del job["running"]
        state = job.get("running")
        if state and state.get("remaining") is not None:
            state["remaining"] -= seconds
        if not state or not (state.get("exiting") or (state.get("remaining") is not None and state["remaining"] <= 0)):
            jobs.append(job)
    return to_instance({**document, "jobs": jobs})
