import re

import pytest
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st

from maskwatch.core.errors import ConfigError
from maskwatch.service.config import Camera
from maskwatch.service.config_file import read_config

CAMERA = '[[cameras]]\nname = "Door"\nsource = "rtsp://me:s3cret@127.0.0.1/a"\n'


@pytest.fixture
def read(tmp_path):
    def read(text, *sources):
        (tmp_path / "site.toml").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_config(tmp_path / "site.toml", list(sources), {}, {})

    return read


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CAMERA + "polcy = 'any'", "cameras[1].polcy: unknown key: did you mean 'policy'?"),
        (CAMERA + "timezone = 'UTC'", "cameras[1].timezone: unknown here: it belongs at the top"),
        (CAMERA + "policy = 'n95'", "cameras[1].policy: Input should be 'any', 'medical' or 'respirator', not 'n95'"),
        (CAMERA + "zone = [1, 2, 3]", "cameras[1].zone: give the top left and bottom right corners"),
        (CAMERA + "zone = [5, 0, 1, 1]", "cameras[1]: a zone needs"),
        (CAMERA + "zone = [0.25, 0, 0.75, 1.05]", "all in pixels, or all in shares"),
        (CAMERA.replace("rtsp", "rstp"), "unknown kind of address"),
        (CAMERA.replace("rtsp://me:s3cret@127.0.0.1/a", "~nobody-at-all/a?password=s3cret"), "there is no file"),
        ("webhooks = ['https://127.0.0.1/s3cret']", "start each with the line [[webhooks]]"),
        (CAMERA + "near = 40", "near needs a gate"),
        (CAMERA + "grace = true", "cameras[1].grace: give a number"),
        (CAMERA + CAMERA.replace("Door", "door"), "'Door' and 'door' are too alike"),
        (CAMERA.replace("[[cameras]]", "[cameras]"), "start each with the line [[cameras]]"),
        (CAMERA.replace("cameras", "camera"), "did you mean 'cameras'?"),
        (CAMERA.replace("rtsp://", ""), "cameras[1].source: there is no file me:***@"),
        (CAMERA.replace("s3cret", "${NOT_SET_ANYWHERE}"), "source: set the environment variable NOT_SET_ANYWHERE"),
        (CAMERA.replace('"Door"', "“Door”"), "line 2"),
        (CAMERA.replace('name = "Door"\n', ""), "cameras[1].name: missing"),
        (CAMERA.encode("utf-16"), "save it as UTF-8"),
        ("timezone = 'Europe/Berln'", "did you mean 'Europe/Berlin'?"),
        ("timezone = 'Europe'", "unknown time zone"),
        ("[timezone]\npassword = 's3cret'", "timezone: give a name"),
        ("model = 7", "model: give a path"),
        ('model = "C:\\temp\\new"', "model: it holds a line break"),
        (CAMERA.replace("me:", "ward\\tom:"), "cameras[1].source: it holds a line break"),
        pytest.param(f"embedder = '{'x' * 300}'", "embedder: no such file", id="long path"),
        pytest.param("port = " + "[" * 600, "nested too deeply", id="deep"),
        ("[mqtt]\nhost = 'h'\nusername = 'u'\npassword = 1234.50", "mqtt.password: put it in quotes"),
        ("[[webhooks]]\nurl = 'http://127.0.0.1'\nsecret = 12e34", "webhooks[1].secret: put it in quotes"),
        ("[retention]\ndays = 0", "retention.days: Input should be greater than 0"),
        ("[mqtt]\nhost = 'mqtt://me:s3cret@broker'", "mqtt.host: give only a name"),
        ("[mqtt]\nhost = 'broker:1883'", "the port has its own key"),
        ("[mqtt]\nhost = 'broker'\nprefix = 'a/#'", "mqtt.prefix: use letters"),
        ("[[webhooks]]\nurl = 'ftp://x/s3cret'\nsecret = 'a'", "webhooks[1].url: URL scheme should be"),
        ("[[webhooks]]\nurl = 'http://127.0.0.1/s3cret'", "webhooks[1].secret: missing"),
    ],
)
def test_a_fault_names_its_place_and_no_secret(read, text, words):
    with pytest.raises(ConfigError, match=re.escape(words)) as raised:
        read(text)
    assert "s3cret" not in str(raised.value)


def test_a_file_as_windows_saves_it(read):
    text = CAMERA + "policy = 'Medical'"
    assert read(("\ufeff" + text).replace("\n", "\r\n")) == read(text.replace("Medical", "medical"))


def test_secrets_come_from_the_environment_as_they_are(read, monkeypatch):
    monkeypatch.setenv("SECRET", "a/%41@")
    config = read(CAMERA.replace("s3cret", "${SECRET}") + "[mqtt]\nhost = 'h'\nusername = 'u'\npassword = '${SECRET}'")
    assert config.cameras[0].source == "rtsp://me:a%2F%2541%40@127.0.0.1/a"
    assert config.mqtt.password.get_secret_value() == "a/%41@"
    assert "41" not in repr(config)


def test_sources_get_names_without_secrets_and_files_lie_beside_the_config(read, tmp_path, clips):
    (tmp_path / "a.mp4").write_bytes((clips / "bare.mp4").read_bytes())
    address = "rtsp://me:s3cret@127.0.0.1/door?token=s3cret"
    config = read("[[cameras]]\nname = 'A'\nsource = 'a.mp4'", address, address, "0", str(tmp_path / "a.mp4"))
    first = config.cameras[1].name
    assert re.fullmatch(r"127.0.0.1 \w{4}", first)
    assert [camera.name for camera in config.cameras] == ["A", first, f"{first} 2", "webcam 0", "a 2"]
    assert config.cameras[0].source == str(tmp_path / "a.mp4")


@pytest.mark.parametrize(
    ("site", "own", "policy"),
    [("any", "", "medical"), ("any", "policy = 'any'", "any"), ("respirator", "", "respirator")],
)
def test_a_gate_takes_any_mask_only_if_told(read, site, own, policy):
    config = read(f"policy = '{site}'\n{CAMERA}gate = true\n{own}")
    assert config.cameras[0].rules(config.policy, config.grace).policy == policy


@given(st.text(min_size=1, max_size=100).filter(lambda name: name.isprintable() and name.strip()))
def test_any_name_gives_an_id_that_is_one_topic_level(name):
    assert re.fullmatch(r"[a-z0-9_-]+", Camera(name=name, source="0").id)


def test_the_documented_example_is_valid(read, monkeypatch):
    example = (ROOT / "docs" / "serve.md").read_text(encoding="utf-8").split("```toml\n")[1].split("```")[0]
    for name in re.findall(r"\$\{(\w+)\}", example):
        monkeypatch.setenv(name, "secret")
    assert len(read(example).cameras) == 2


SITE = (
    f"timezone = 'UTC'\nmodel = 'm'\nembedder = 'site.toml'\n{CAMERA}zone = [0, 0, 1, 1]\n[retention]\ndays = 1\n"
    "[mqtt]\nhost = 'h'\nusername = 'u'\npassword = 's3cret'\n[[webhooks]]\nurl = 'http://127.0.0.1'\nsecret = 's3cret'"
)
ODD = ["nan", "-inf", "true", "''", "[[]]", "07:32:00", '"\\u0000"', "{a = 's3cret'}", "['s3cret']", f"'{'x' * 300}'"]


@given(st.sampled_from(list(re.finditer(r"(\w+) = (.*)", SITE))), st.sampled_from(ODD))
def test_an_odd_value_is_taken_or_its_key_is_named(tmp_path_factory, line, odd):
    path = tmp_path_factory.mktemp("odd") / "site.toml"
    path.write_text(SITE[: line.start(2)] + odd + SITE[line.end(2) :], encoding="utf-8")
    try:
        read_config(path, [], {}, {})
    except ConfigError as error:
        fault = str(error).removeprefix(f"{path}: ")
        assert line[1] in fault and "s3cret" not in fault
