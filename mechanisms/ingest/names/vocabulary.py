"""Words that column names are made of, in lower case and without accents. A word that is absent is judged by values."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PEOPLE = _words("""
    person pers individual indiv ind customer cust user usr patient pat pt client member subject subj participant
    respondent resp student pupil learner subscriber visitor player athlete rider buyer shopper donor caller guest
    passenger borrower applicant candidate beneficiary bene enrollee insured policyholder cardholder holder claimant
    citizen resident voter tenant consumer panelist volunteer child infant woman offender inmate defendant
    reviewer contestant sender traveler traveller taxpayer
    kunde kunden patienten personen mitglied mitglieds nutzer benutzer teilnehmer proband probanden versicherten
    schuler cliente paciente usuario persona socio alumno estudiante afiliado participante pessoa aluno utente
    paziente individuo personne individu utilisateur adherent abonne eleve etudiant klant gebruiker persoon deelnemer
    kund kundi asiakas potilas klient klienta pacjent pacjenta uzytkownik musteri hasta pelanggan pasien
    клиент клиента пациент пациента пользователь пользователя 客户 用户 患者 会员 顧客 会員 고객 회원 환자
""")
PERSONAL_NUMBERS = _words("""
    ssn mrn nhs nino bsn cpf dni nif curp pesel personnummer passport usubjid pidp xwaveid seqn
""")
BELONGINGS = _words("account acct card device imsi imei msisdn cookie wallet loyalty membership login konto cuenta")
CONTACTS = _words("email mail phone telephone mobile tel username")
WORKERS = _words("""
    employee emp empl staff worker personnel driver courier seller author host owner
    mitarbeiter personal empleado employe medewerker
""")
BYSTANDERS = _words("""
    doctor physician surgeon clinician nurse gp practitioner prescriber therapist teacher instructor lecturer
    interviewer enumerator manager supervisor boss agent rep salesperson salesman cashier clerk officer operator
    referrer referring referred spouse partner parent arzt medico medecin
""")
HOUSEHOLDS = _words("household hh hhold hshd family fam haushalt haushalts hogar menage domicilio famiglia huishouden")
EVENTS = _words("""
    order invoice basket cart receipt transaction trans txn tx purchase payment booking reservation ticket
    visit stay encounter admission hadm icustay episode appointment claim prescription session trip journey ride
    track trajectory traj call event loan policy contract application review
    bestell bestellung rechnung rechnungs auftrag auftrags pedido factura commande facture
""")
ROWS = _words("row rec line index obs observation entry unnamed")
THINGS = _words("""
    product prod item article sku upc ean stock part brand model movie film book isbn song album artist game title
    store shop branch outlet warehouse vendor supplier merchant company firm employer business bank plant ward
    department dept unit division team office hospital hosp clinic facility provider center centre site school sch
    class classroom course college university program programme campaign promotion coupon offer plan zip zipcode
    postcode postal post fip fips puma tract block county state province region district dist city town village
    country nation municipality neighborhood neighbourhood borough area zone location place venue poi station stop
    route road street tower cell antenna bts node edge airport carrier flight origin dest destination aisle room bed
    diagnosis diag dx icd procedure drug medication drg cpt test lab occupation occ industry job type category cat
    group grp status level segment source channel reason method mode grade species currency question task stimulus
    word condition treatment cluster stratum strata psu batch artikel produkt filiale plz producto tienda produit
    magasin
""")
MEASURES = _words("""
    age year yr month week day date time timestamp hour minute second quarter period step wave
    duration dob yob born birth
    count total sum mean avg amount amt price cost fee value balance income salary wage earnings revenue sales spend
    pay rent tax limit quantity qty size weight wgt wt fnlwgt height length distance area score rating rank rate
    percent pct share points population pop n
""")
ID_WORDS = _words(
    "id ids uid ident identifier identifiant identificador uuid guid key hash token pseudonym 编号 番号 번호 ид"
)
NUMBER_WORDS = _words("no nr nbr num number nummer numero nro ref reference seq 号 номер")
CODE_WORDS = _words("code cd cod codigo codice kod код")
KEY_WORDS = ID_WORDS | NUMBER_WORDS | CODE_WORDS
FILLERS = _words("of de del du do da di the unique hashed anon anonymous anonymised anonymized encrypted master global")
ANYONE = _words("case study survey panel record sample serial p")  # before an id word, these leave open whose id it is
ONLY_IN_IDS = _words("ind pat pt pers emp empl staff personal personnel personen card fam host owner loyalty login nhs")
"""Without an id word, these as often mean an industry, a head count or an income."""
ENDING_IN_ID = _words("""
    paid unpaid prepaid repaid valid invalid acid covid grid hybrid humid fluid liquid rapid solid lipid steroid thyroid
    opioid medicaid said void avoid android resid centroid madrid david raid laid maid arid vivid morbid comorbid
""")
STARTS = _words("""
    start started starting begin began origin orig o from pickup pu depart departure departed dep board boarding boarded
    entry tapin tapon checkout unlock unlocked source src
    beginn anfang abfahrt von ausleihe abhol einstieg inicio inicial origen salida retiro recogida subida desde
    debut origine montee inizio partenza origem partida embarque vertrek herkomst
""")
ENDS = _words("""
    end ended ending finish finished destination dest dst d to dropoff drop do arrival arrive arrived arr alight
    alighting alighted exit tapout tapoff return returned lock locked
    ende ziel ankunft nach bis ruckgabe rueckgabe ausstieg fin final destino llegada arribo devolucion bajada hasta
    arrivee retour descente fine arrivo destinazione fim chegada desembarque aankomst eind bestemming
""")
STATIONS = _words("station stn stop dock kiosk location loc zone estacion parada gare arret borne haltestelle stazione")
VEHICLES = _words("""
    bike bicycle cycle scooter vehicle veh car taxi cab medallion plate bus train
    fahrrad rad fahrzeug kennzeichen bici bicicleta vehiculo matricula velo vehicule fiets
""")
_SEXES = "m f, m w, male female, man woman, men women, boy girl, homme femme, masculino femenino, hombre mujer"
SEXES = [_words(pair) for pair in _SEXES.split(",")]
GIVEN_NAMES = _words("firstname givenname forename fname vorname prenom voornaam")
SURNAMES = _words("lastname familyname surname lname nachname apellido apellidos achternaam cognome")
