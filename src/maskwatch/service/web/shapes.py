"""What the API takes and gives, for validation and for its OpenAPI description."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from maskwatch.core.policy import Policy
from maskwatch.core.words import Kind, Verdict, Wear
from maskwatch.people import roll
from maskwatch.service.statistics import Step
from maskwatch.store.visits import Filter

Seconds = Annotated[float, Field(description="Unix seconds.")]
Id = Annotated[int, Field(ge=1, lt=2**63)]


def _in_range(moment: datetime) -> datetime:
    if 0 < moment.replace(tzinfo=UTC).timestamp() < 1e8:  # as 20270105 would be read
        raise ValueError("write a date as 2027-01-05")
    if not 1970 <= moment.year < 3000:
        raise ValueError("the year must lie between 1970 and 2999")
    return moment


Moment = Annotated[datetime, AfterValidator(_in_range)]
Name = Annotated[str, AfterValidator(roll.clean)]
_MOMENT = "ISO 8601 or Unix seconds. Without an offset, it is in the site's time zone."


def seconds(moment: datetime | None, zone: ZoneInfo) -> float | None:
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp() if moment else None


class Query(BaseModel):
    """A misspelt filter is refused, since passing it over would give a wrong answer."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A form sends its empty fields too."""
        return {key: value for key, value in given.items() if value != ""}


class Period(Query):
    camera: Name | None = Field(None, description="A camera's name.")
    since: Moment | None = Field(None, description=_MOMENT)
    until: Moment | None = Field(None, description="As `since`.")


class StatisticsQuery(Period):
    step: Step = "hour"


class VisitQuery(Period):
    verdict: Verdict | None = None
    wear: Wear | None = None
    person: Name | None = None

    def to_filter(self, zone: ZoneInfo, before: int | None = None) -> Filter:
        since, until = seconds(self.since, zone), seconds(self.until, zone)
        return Filter(self.camera, self.verdict, self.wear, self.person, since, until, before)


class PageQuery(VisitQuery):
    before: Id | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=1000)


class CheckQuery(Query):
    policy: Policy | None = Field(None, description="By default, the site's.")
    name: str = Field("upload", description="Comes back as `source`.")
    identify: bool = Field(False, description="Names enrolled people.")
    preview: bool = Field(False, description="Adds an annotated copy.")


class Error(BaseModel):
    type: Literal["error"]
    error: str


class Face(BaseModel):
    box: list[int] = Field(description="x1, y1, x2, y2, in pixels of the upright picture.")
    score: float
    wear: Wear
    kind: Kind | None
    verdict: Verdict
    person: str | None


class Photo(BaseModel):
    type: Literal["photo"]
    source: str
    width: int
    height: int
    faces: list[Face]
    preview: str | None = Field(None, description="A data: URL, if it was asked for.")


class Visit(BaseModel):
    type: Literal["visit"]
    id: int
    camera: str
    track: int = Field(description="The number that previews showed.")
    start: Seconds
    end: Seconds
    wear: Wear
    kind: Kind | None
    verdict: Verdict
    breach_seconds: float
    person: str | None
    recording: bool = Field(description="Whether the source was a recording.")
    snapshot: bool


class Visits(BaseModel):
    visits: list[Visit]
    next: int | None = Field(description="Give it as `before`. Null on the last page.")


class Counts(BaseModel):
    passed: int
    failed: int
    unsure: int
    compliance: float | None = Field(description="passed / (passed + failed).")


class StepCounts(Counts):
    start: Seconds
    end: Seconds
    outage_seconds: float = Field(description="For the site, the mean of its cameras'.")


class CameraCounts(Counts):
    camera: str
    steps: list[StepCounts]


class Statistics(Counts):
    timezone: str
    steps: list[StepCounts]
    cameras: list[CameraCounts]


class Person(BaseModel):
    type: Literal["person"]
    id: int
    name: str
    photos: int
    added: Seconds


class Enrolled(BaseModel):
    type: Literal["enrolled"]
    source: str
    person: str
    new: bool = Field(description="False if the person had this photo already.")
    resembles: list[str] = Field(description="Others who are enrolled, and whom this face matches.")


class Refused(Error):
    source: str


class Outage(BaseModel):
    camera: str
    start: Seconds
    end: Seconds | None = Field(description="Null while it lasts.")
    reason: str


class Camera(BaseModel):
    id: str = Field(description="Stands for the name in addresses and MQTT topics.")
    name: str
    online: bool
    reason: str | None = Field(description="Why it is offline.")
    recording: bool
    policy: Policy
    people: int
    failing: int
    gate_open: bool | None = Field(description="Null without a gate.")
    frames_per_second: float
    behind_seconds: float | None = Field(description="The age of the last frame taken in.")
    most_behind_seconds: float | None = Field(description="The most that age has been in the last 15 s.")


class Cameras(BaseModel):
    cameras: list[Camera]
    problems: dict[str, str] = Field(description="Each failing part of the service, with its fault.")
    previews: dict[str, str | None] = Field(description="By camera id, a data: URL for each that was asked for.")
