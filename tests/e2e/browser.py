"""Steps that a user takes in the portal."""


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def upload(provider, title, file, schema=None):
    press(provider, "Upload a data set")
    provider.get_by_label("Title").fill(title)
    provider.get_by_label("Data file").set_input_files(file)
    provider.get_by_label("No, these are other people").check()
    if schema:
        provider.get_by_text("bring a schema file").click()
        provider.get_by_label("Schema file").set_input_files(schema)
    press(provider, "Upload")
