"""Joining the market. The server runs in this process, so that its mail can be read."""

from playwright.sync_api import expect, sync_playwright

from tests.marketplace.accounts.steps import mailed_path
from tests.support.factories import PASSWORD
from tests.system.e2e.browser import follow, launch, look, press


def fill(page, **values):
    for label, value in values.items():
        page.get_by_label(label).fill(value)


def test_an_organisation_signs_up_is_approved_and_invites_a_colleague(live_server, admin):
    faults = []

    def visit(path):
        page = browser.new_context(base_url=live_server.url).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith((live_server.url, "data:")) or faults.append(sent.url))
        page.goto(path)
        return page

    with sync_playwright() as playwright:
        browser = launch(playwright)
        founder = visit("/")
        follow(founder, "Sign up your organisation")
        fill(founder, Organisation="Acme", Username="ann", mail="ann@acme.example", Password="password")
        founder.get_by_label("Buy releases").check()
        press(founder, "Sign up")
        expect(founder.get_by_text("too common")).to_be_visible()
        look(founder, "sign-up")
        fill(founder, Password=PASSWORD)
        press(founder, "Sign up")
        founder.get_by_role("heading", name="Check your mail").wait_for()
        founder.goto(mailed_path("ann@acme.example"))
        press(founder, "Confirm")
        founder.get_by_role("heading", name="Waiting for approval").wait_for()

        approver = visit("/admin/organisations/")
        fill(approver, Username="admin", Password=PASSWORD)
        press(approver, "Sign in")
        follow(approver, "1 sign-up to decide on")
        approver.get_by_text("ann@acme.example").wait_for()
        look(approver, "sign-ups")
        press(approver, "Approve")
        approver.get_by_text("No sign-up is waiting").wait_for()

        founder.reload()
        follow(founder, "Members")
        fill(founder, mail="bo@acme.example")
        press(founder, "Send the invitation")
        founder.get_by_text("Invited, until").wait_for()
        look(founder, "members")

        colleague = visit(mailed_path("bo@acme.example"))
        fill(colleague, Username="bo", Password=PASSWORD)
        press(colleague, "Join")
        colleague.get_by_text("You are now a member of Acme").wait_for()
        follow(colleague, "bo")
        follow(colleague, "Set up two-factor sign-in")
        press(colleague, "Activate")
        fill(colleague, Password=PASSWORD)
        press(colleague, "Confirm")
        colleague.get_by_alt_text("QR code").wait_for()
        look(colleague, "two-factor")

        follow(approver, "Organisations")
        follow(approver, "Add a member")
        fill(approver, Username="robot", Password=PASSWORD)
        approver.get_by_label("Buyer").check()
        look(approver, "new-member")
        press(approver, "Ask for consent")
        approver.get_by_text("Waiting for an organisation's consent").wait_for()
        look(approver, "organisations")
        follow(approver, "Roles of bo")
        approver.get_by_label("Provider").check()
        look(approver, "roles")
        press(approver, "Save the roles")
        approver.get_by_text("bo is a provider and buyer.").wait_for()
        approver.goto("/admin/admins/")
        look(approver, "admins")

        founder.reload()
        look(founder, "consent")
        press(founder, "Consent")
        founder.get_by_text("robot is now a member").wait_for()
        robot = visit("/")
        fill(robot, Username="Robot", Password=PASSWORD)
        press(robot, "Sign in")
        robot.get_by_text("An admin chose your password").wait_for()
        look(robot, "given-password")
    assert not faults
