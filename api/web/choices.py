"""What the upload dialog offers: the objectives of a front, and the samples."""

from fastapi import APIRouter, HTTPException

from instances import samples
from optimizer.report.figures import UNITS

router = APIRouter(prefix="/ui/data", include_in_schema=False)


@router.get("/objectives")
async def objectives() -> dict[str, str]:
    return UNITS


@router.get("/samples/{name}")
def sample(name: str) -> dict[str, str]:
    if name not in samples.names():
        raise HTTPException(404, "there is no such sample")
    return {"name": samples.path(name).name, "text": samples.path(name).read_text(encoding="utf-8")}
