"""The catalogue as DCAT, read by rdflib."""

from datetime import date

from rdflib import RDF, Graph, Namespace, URIRef

from tests.marketplace.api.calls import Api, problem
from tests.mechanisms.products.synthetic_mobility import samples as traces
from tests.support import factories

DCAT = Namespace("http://www.w3.org/ns/dcat#")
DCTERMS = Namespace("http://purl.org/dc/terms/")
FOAF = Namespace("http://xmlns.com/foaf/0.1/")
HYDRA = Namespace("http://www.w3.org/ns/hydra/core#")
TITLE = '<b>"Café"</b> @id'


def parsed(response):
    assert response["Content-Type"] == "application/ld+json"
    assert isinstance(response.json()["@context"], dict)
    return Graph().parse(data=response.content, format="json-ld")


def test_the_pages_add_up_to_the_listed_data_sets_and_no_draft(provider):
    table = factories.dataset(provider, title=TITLE, licence="Our terms")
    file = factories.csv_file(traces.commuters(20).to_csv(index=False))
    mobility = factories.dataset(provider, file, schema=traces.schema().to_dict())
    factories.dataset(provider, schema=None, title="A draft")
    api, graph, address, pages = Api(provider), Graph(), "catalogue.jsonld?page_size=1", 0
    while address:
        page = parsed(api.get(str(address)))
        graph, address, pages = graph + page, next(page.objects(None, HYDRA.next), None), pages + 1
    (catalogue,) = graph.subjects(RDF.type, DCAT.Catalog)
    found = {str(graph.value(each, DCTERMS.identifier)): each for each in graph.objects(catalogue, DCAT.dataset)}
    assert (pages, found.keys()) == (2, {str(table.pk), str(mobility.pk)})

    listed = found[str(table.pk)]
    assert str(graph.value(listed, DCTERMS["title"])) == api.read(str(listed))["title"] == TITLE
    assert str(graph.value(listed, DCTERMS.publisher / FOAF.name)) == provider.organisation.name
    assert str(graph.value(listed, DCAT.distribution / DCTERMS.license / DCTERMS.description)) == "Our terms"
    sample = graph.value(listed, URIRef("http://www.w3.org/ns/adms#sample") / DCAT.downloadURL)
    assert api.get(str(sample)).text.startswith('"age","plan"')
    city = found[str(mobility.pk)]
    assert isinstance(graph.value(city, DCTERMS.temporal / DCAT.startDate).toPython(), date)
    assert graph.value(city, DCTERMS.spatial / DCAT.bbox).startswith("POLYGON((-7")


def test_it_needs_a_token_or_the_portals_session(buyer, client):
    problem(Api().get("catalogue.jsonld"), 401)
    problem(Api(buyer).get("catalogue.jsonld?page=2"), 404)
    assert client.get("/catalogue.jsonld").status_code == 302
    client.force_login(buyer)
    assert (None, RDF.type, DCAT.Catalog) in parsed(client.get("/catalogue.jsonld"))
