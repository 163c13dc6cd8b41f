"""Batches, histories, comparisons and profiles in a running service, and on their pages."""

import csv
import io
import json
import re

import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from tests.support.dashboard import go, on_a_phone, press, reach
from tests.support.deployment import PATIENCE, until
from tests.support.forecasts import QUICK, write_forecast
from tests.support.models import CHECKS, archive, model
from tests.support.seasons import cut_in_gales, storm_season
from wxaudit.app.store.tables import StoredComparison

FORMULA = "=1+1 Ørland"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    made = {name: model(name) for name in ("sound", "noisy", "truth")}
    for name, dataset in (made | {"short": archive(0, 2), "more": archive(2, 6)}).items():
        dataset.to_netcdf(folder / f"{name}.nc")
    (folder / "junk.nc").write_bytes(b"junk" * 99)
    (folder / "empty.nc").touch()
    return {path.stem: path for path in folder.iterdir()}


@pytest.fixture(scope="module")
def batch(service, tmp_path_factory):
    """Six storms of the model `bris`, with the winds cut by 15% in gales."""
    folder, members = tmp_path_factory.mktemp("season"), []
    for number, (forecast, reference) in enumerate(storm_season(0, storms=6, runs_a_storm=1)):
        cut_in_gales(forecast).to_netcdf(path := folder / f"{FORMULA} {number}.nc")
        reference.to_netcdf(folder / "reference.nc")
        given = {"forecast": path, "reference": folder / "reference.nc"}
        members.append({role: service.upload(file) for role, file in given.items()})
    options = {"checks": ["geostrophic", "hydrostatic"], "regimes": ["cyclone", "gale", "jet"]}
    made = service.post("/v1/batches", 202, forecasts=members[::-1], model="bris", options=options)
    until(lambda: service.get(f"/v1/batches/{made['id']}", wait=PATIENCE)["finished_at"])
    return service.get(f"/v1/batches/{made['id']}")


def saved(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value


def test_a_batch_its_report_and_its_history_have_one_table_and_one_finding(service, batch):
    summary, history = batch["summary"], service.get("/v1/models/bris/history", regime="all")
    report = service.get(f"/v1/batches/{batch['id']}/report")
    (finding,), (own,) = summary["pooled_findings"], report["models"]
    assert finding["headline"].startswith("In the gale regime, the geostrophic residual is 1.")
    assert (own["findings"][0], own["verdict"] != "pass") == (finding, True)
    for key in ("extremes", "pooled_findings", "worst_events"):
        assert summary[key] == own[key] == history[key] != []
    assert report["extremes"] == [entry | {"model": "bris"} for entry in summary["extremes"]]
    first = service.get("/v1/models/bris/history", limit=2)
    assert {entry["runs"] for entry in first["extremes"]} <= {1, 2}
    assert service.get("/v1/models/bris/history", cursor=first["next_cursor"])["extremes"] == []


def test_a_batch_s_rows_are_one_table(service, batch):
    answer = service.http.get(f"/v1/batches/{batch['id']}/results.csv")
    assert "content-length" not in answer.headers
    rows = list(csv.DictReader(io.StringIO(answer.text)))
    assert [row["run_start"] for row in rows] == sorted(row["run_start"] for row in rows)
    assert {row["forecast"][:5] for row in rows} == {"'=1+1"}
    for audit in batch["audits"]:
        own = service.http.get(f"/v1/audits/{audit['id']}/results.csv")
        expected = list(csv.DictReader(io.StringIO(own.text)))
        found = [row for row in rows if row["audit"] == audit["id"]]
        assert [{name: row[name] for name in expected[0]} for row in found] == expected
    assert own.headers["content-disposition"].startswith('attachment; filename="1_1__rland_0-')


def test_the_pages_of_a_season_begin_with_its_extremes(page, line, batch):
    page.goto(f"{line.url}/#/batches/{batch['id']}")
    for title in ("Batch of 6 forecasts", "bris"):
        expect(page.locator("h1")).to_have_text(title)
        expect(page.locator("main h2").first).to_have_text("Balance in extremes")
        expect(page.locator(".finding .headline")).to_contain_text("In the gale regime")
        expect(page.locator(".extremes tbody tr").first).to_contain_text("Gale")
        expect(page.locator(".events tbody tr").first).to_contain_text("yclone at ")
        reach(page, page.locator("summary"))
        page.keyboard.press("Enter")
        expect(page.locator("details")).to_contain_text("hydrostatic", use_inner_text=True)
        on_a_phone(page)
        if title != "bris":
            expect(page.locator(".card .badge").last).to_contain_text("together they")
            assert saved(page, "CSV").suggested_filename == f"bris-{batch['id'][-6:]}-results.csv"
            press(page, "History of bris", "link")
    press(page, "Gale", "link")
    expect(page.locator("h1")).to_contain_text(FORMULA)
    assert re.fullmatch(r"1_1_Ørland_\d-\w{6}-report\.json", saved(page, "JSON").suggested_filename)
    press(page, "Its batch", "link")
    press(page, "By lead", "link")
    report = page.frame_locator("iframe")
    expect(report.locator("h2").first).to_have_text("Balance in extremes")
    expect(report.locator(".headline").first).to_contain_text("In the gale regime")


def test_a_comparison_is_stored_unread_and_outlives_its_audits(service, files, open_service):
    models = [{"name": n, "forecasts": [service.upload(files[n])]} for n in ("sound", "noisy")]
    terms = {"truth": service.upload(files["truth"]), "options": CHECKS}
    made = service.post("/v1/comparisons", 202, models=models, **terms)
    database = open_service(data_dir=service.data_dir).database

    def stored():
        with database.read() as session:
            return session.scalar(select(StoredComparison.result).filter_by(id=made["id"]))

    until(stored)
    models = [{key: each[key] for key in ("name", "audits")} for each in made["models"]]
    again = service.post("/v1/comparisons", 202, models=models)
    service.call("DELETE", f"/v1/audits/{models[0]['audits'][0]}", 204)
    for each in (made, again):
        report = service.get(f"/v1/comparisons/{each['id']}/report")
        assert (report["recommended"], report["refused"]) == ("sound", [])
        service.call("DELETE", f"/v1/comparisons/{each['id']}", 204)


def test_a_comparison_is_made_saved_and_deleted_by_keyboard(page, files):
    def add(role, name):
        page.get_by_label(f"Add {role} files").set_input_files(files[name])

    def name(number, text):
        reach(page, page.get_by_label(f"Name of model {number}"))
        page.keyboard.press("Control+a")
        page.keyboard.insert_text(text)

    def refused(text):
        press(page, "Compare")
        expect(page.get_by_role("alert")).to_contain_text(text)

    go(page, "Comparisons")
    uploads = []
    page.on("request", lambda request: "/v1/uploads" in request.url and uploads.append(request))
    press(page, "Add a model")
    for number, text in enumerate(("good", "good", "<b>lost"), 1):
        name(number, text)
    add("model 1", "sound")
    add("model 2", "noisy")
    refused("Add the model 3 files first.")
    add("model 3", "empty")
    refused("The model 3 file empty.nc is empty.")
    press(page, "Remove empty.nc")
    add("model 3", "junk")
    add("truth", "truth")
    refused("Give each model a name of its own.")
    name(2, "bad\tone")
    refused("on one line and with no tabs")
    name(2, "bad")
    page.get_by_label("Options").fill(json.dumps(CHECKS))
    assert not uploads
    press(page, "Compare")
    listed = page.get_by_role("row").filter(has_text="good against bad against <b>lost")
    for text in ("good: sound.nc", "truth truth.nc", "finished"):
        expect(listed).to_contain_text(text)
    on_a_phone(page)
    press(page, "Follow the comparison", "link")
    report = page.frame_locator("iframe")
    expect(report.locator("h1")).to_have_text("Recommended: good")
    expect(report.locator("main")).to_contain_text("<b>lost could not be audited")
    assert "`" not in report.locator("main").inner_text()
    assert saved(page, "Page").suggested_filename.startswith("good_against_bad_against_b_lost-")
    press(page, "Delete")
    press(page, "Delete", within=page.get_by_role("dialog"))
    expect(page.get_by_text("No comparisons yet.")).to_be_visible()


def test_a_short_profile_is_only_extended_and_a_deleted_one_is_unchosen(page, service, files):
    def calibrate(file, name):
        page.get_by_label("Add archive files").set_input_files(files[file])
        page.get_by_label("Name (optional)").fill(name)
        press(page, "Calibrate")
        return page.get_by_role("row").filter(has_text=name)

    go(page, "Profiles")
    row = calibrate("short", "spring")
    for text in ("too few times", "short.nc", "at least 8 over 3 days are needed"):
        expect(row).to_contain_text(text)
    (short,) = service.get("/v1/profiles")["items"]
    refusal = service.post("/v1/audits/check", 422, profile=short["id"])
    assert refusal["detail"].endswith("Add more times to it.")
    page.get_by_label("Add to a profile").select_option(label="spring")
    expect(calibrate("more", "year")).to_contain_text("8 times over 8 days")
    on_a_phone(page)
    assert saved(page, "Download year").suggested_filename.startswith("year-")

    go(page, "Audits")
    choice = page.get_by_label("Profile (optional)")
    expect(choice.locator("option")).to_have_text(["None", "year"])
    choice.select_option(label="year")
    go(page, "Profiles")
    press(page, "Delete year")
    press(page, "Delete", within=page.get_by_role("dialog"))
    expect(page.get_by_role("row").filter(has_text="year")).to_have_count(0)
    go(page, "Audits")
    expect(page.get_by_text("The profile year has been deleted")).to_be_visible()
    expect(choice).to_have_value("")


def test_an_upload_whose_profile_is_deleted_meanwhile_can_go_on(page, line, service, files):
    dataset = service.post(
        "/v1/datasets", 201, parts=[service.upload(files[n]) for n in ("short", "more")]
    )
    made = service.post("/v1/profiles", 202, dataset=dataset["id"], name="gone", options=CHECKS)
    assert service.get(f"/v1/profiles/{made['id']}", wait=PATIENCE)["files"] == [
        "short.nc",
        "more.nc",
    ]
    go(page, "Batches")
    page.get_by_label("Profile (optional)").select_option(label="gone")
    page.get_by_label("Add forecast files").set_input_files(files["sound"])
    line.mend(bytes_left=20_000)
    press(page, "Start the batch")
    expect(page.get_by_label("Uploads")).to_contain_text("Sending: sound.nc")
    service.call("DELETE", f"/v1/profiles/{made['id']}", 204)
    line.cut()
    line.mend()
    press(page, "Go on without the profile")
    press(page, "Follow the batch", "link")
    expect(page.locator("h1")).to_have_text("Batch of 1 forecast")


def test_search_finds_any_file_of_a_dataset_also_once_that_is_deleted(service):
    (runs := service.folder / "runs").mkdir(exist_ok=True)
    paths = [write_forecast(runs / f"Ålesund_{lead:02}.nc", leads=(lead,)) for lead in (0, 6)]
    uploaded = service.post("/v1/datasets", 201, parts=list(map(service.upload, paths)))["id"]
    linked = service.post("/v1/datasets", 201, uris=[f"{runs}/*_0?.nc"])["id"]
    audits = [service.audit(dataset, options=QUICK) for dataset in (uploaded, linked)]
    for audit, dataset in zip(audits, (uploaded, linked), strict=True):
        service.finished(audit)
        service.get(f"/v1/datasets/{dataset}", wait=PATIENCE)
        service.call("DELETE", f"/v1/datasets/{dataset}", 204)
    found = service.get("/v1/audits", search="ålesund_06")["items"]
    assert [audit["id"] for audit in found] == audits[::-1]


def test_no_word_of_the_menu_breaks_on_a_phone(page):
    on_a_phone(page)
    boxes = [link.bounding_box() for link in page.locator(".bar nav a").all()]
    assert len(boxes) == 7
    assert all(box["height"] < 45 and box["x"] + box["width"] <= 390 for box in boxes)
