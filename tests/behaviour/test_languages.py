"""Keywords and dates in several languages, and identifiers. The facts and questions are model-written."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.support.shorthand import ids

# Ten facts, and a question for each of the first eight.
FACTS_AND_QUESTIONS = {
    "english": (
        """I am allergic to peanuts|My sister lives in Lisbon|I work as a nurse at the hospital|We have two cats
        I play the violin on Sundays|My favourite colour is green|I drive an old red car|My children study in Berlin
        What I do in the morning is what my father did|It is the best of the books that I have""",
        """Can I eat a peanut?|Where does my sister live?|Where am I working?|Do I have a cat?
        Which instrument am I playing?|What are my favourite colours?|Which cars do I have?|What are they studying?""",
    ),
    "spanish": (
        """Soy alérgica a los cacahuetes|Mi hermana vive en Lisboa|Trabajo de enfermera en el hospital|Tenemos dos gatas
        Toco el violín los domingos|Mi color favorito es el verde|Conduzco un coche rojo|Mis hijos estudian en Berlín
        Lo que hago por la mañana es lo que hacía mi padre|Es el mejor de los libros que tengo""",
        """¿A qué tengo alergia o soy alérgico?|¿Dónde viven mis hermanos?|¿En qué estoy trabajando?|¿Tengo un gato?
        ¿Qué instrumento sé tocar?|¿Cuáles son mis colores?|¿Qué coches tengo?|¿Qué es lo que estudia mi hija?""",
    ),
    "german": (
        """Ich bin allergisch gegen Erdnüsse|Meine Schwester wohnt in Lissabon|Ich arbeite als Pfleger im Krankenhaus
        Wir haben zwei Katzen|Sonntags spiele ich Geige|Meine liebste Farbe ist Grün|Ich fahre ein altes rotes Auto
        Meine Kinder studieren in Berlin|Was ich morgens mache, hat mein Vater gemacht|Das ist, was ich habe""",
        """Darf ich eine Erdnuss essen?|Wo wohnen meine Schwestern?|Wo muss ich arbeiten?|Habe ich eine Katze?
        Welches Instrument kann ich spielen?|Was sind meine Farben?|Was kann ich fahren?|Was macht mein Kind?""",
    ),
    "chinese": (
        """我对花生过敏|我姐姐住在里斯本|我在医院工作，是一名护士|我们养了两只猫|我每个星期天拉小提琴|我最喜欢的颜色是绿色
        我开一辆红色的旧车|我的孩子在柏林上学|我不知道他在做什么，也不知道他在哪里|这是我的，那是你的吗""",
        """我对什么过敏？|我的姐姐在哪里？|我是做什么工作的？|我有猫吗？|我会拉什么琴？|我喜欢什么颜色？|我开的是什么车？
        我的孩子在哪里？""",
    ),
}


@pytest.fixture(params=["pending", "indexed"])
def add(request, backend, client):
    def add(texts):
        client.add("s", [{"id": f"m{number}", "content": text} for number, text in enumerate(texts)])
        if request.param == "indexed":
            backend.settle()

    return add


def split(texts):
    return [text.strip() for line in texts.splitlines() for text in line.split("|")]


def found(client, text, **options):
    return [hit.content for hit in client.query("s", text, mode="keyword", **options).hits]


@pytest.mark.parametrize("language", FACTS_AND_QUESTIONS)
def test_each_simple_question_finds_its_fact_first(add, client, language):
    facts, questions = map(split, FACTS_AND_QUESTIONS[language])
    add(facts)

    assert (len(facts), len(questions)) == (10, 8)
    assert [found(client, question, k=1) for question in questions] == [[fact] for fact in facts[:8]]


def test_another_form_of_a_word_is_found_if_the_language_of_either_side_is_known(add, client):
    forms = {
        "Kind": "Ich habe zwei Kinder",
        "Wo sind meine Häuser?": "Haus gekauft",
        "Quels sont mes chevaux ?": "J'ai un cheval",
        "informação": "Tenho as informações",
        "Onde estão as informacoes?": "Tenho as informações",
        "Dove sono i miei gatti?": "Il mio gatto dorme",
        "Waar zijn mijn boeken?": "Het boek ligt op tafel",
        "собака": "Гуляю с собакой",
        "猫の名前は何ですか": "うちの猫はタマです",
        "コーヒーは好きですか": "毎朝コーヒーを飲む",
        "고양이는 어디에 있나요": "고양이를 키운다",
    }
    add({*forms.values(), "これは何ですか", "コートとヒーター", "나는 어디에 있나요"})

    assert {query: found(client, query, k=1) for query in forms} == {query: [text] for query, text in forms.items()}


def test_the_same_word_is_found_whatever_language_is_guessed(add, client):
    add(["Die Hard with a vengeance", "Ich mag die Paella", "Los Angeles de la Paz hospitales"])

    assert found(client, "Where did I eat paella?") == ["Ich mag die Paella"]
    assert found(client, "¿Qué es una vengeance?") == ["Die Hard with a vengeance"]
    assert found(client, "Wo sind die hospitales?") == ["Los Angeles de la Paz hospitales"]


def test_english_is_not_read_as_another_language(add, client):
    add(["Peter phoned", "Corner shop", "Red hat", "Red car", "Son turns six", "Cold war", "Dell laptop", "Old laptop"])

    assert found(client, "pet") == found(client, "corn") == []
    assert found(client, "red hat") == ["Red hat", "Red car"]
    assert set(found(client, "son war")) == {"Son turns six", "Cold war"}
    assert found(client, "José's son") == ["Son turns six"]
    assert found(client, "Dell AI laptop") == ["Dell laptop", "Old laptop"]


IDENTIFIERS = {
    "C++": "Takes vitamin C",
    "C#": "Takes vitamin C",
    "F#": "Got an F",
    ".NET": "A fishing net",
    "node.js": "JS node",
    "max_retry_count": "Retry count max",
    "getUserName": "Get user name",
    "v1.2.3": "v1 3 2",
    "SKU-12345-B": "SKU-12345-A B",
    "ana.ruiz@example.com": "ruiz.ana@example.com",
    "#123": "Room 123",
    "$5": "Has 5",
    "3.5": "5.3 or 35",
    "20%": "Aged 20",
    "--force": "By force",
    "/etc/nginx/nginx.conf": "nginx conf etc",
    "550e8400-e29b-41d4-a716-446655440000": "550e8400-e29b-41d4-a716-446655440001",
    "std::vector": "Vector std",
}


@pytest.mark.parametrize("mode", ["keyword", "hybrid"])
def test_an_identifier_is_found_whole_before_a_shorter_text_with_its_parts(add, client, mode):
    wholes = {name: f"Yesterday we talked about {name}, and then went home." for name in IDENTIFIERS}
    add([*wholes.values(), *set(IDENTIFIERS.values())])

    assert {name: client.query("s", name, mode=mode, k=1).hits[0].content for name in wholes} == wholes


def test_an_identifier_is_found_by_its_parts_and_inside_a_longer_one(add, client):
    texts = ["Call getUserName()", "Ordered SKU-12345-B", "See /etc/nginx/nginx.conf", "Knows C/C++17", "On v1.2.3"]
    add([*texts, "Model XJ900", "我用Ｃ＃写代码", "conf for nginx", "Vitamin C", "3 2 1"])
    queries = {"user name": 0, "get_user_name": 0, "12345": 1, "nginx.conf": 2, "c++": 3, "1.2.3": 4}

    assert {query: found(client, query)[0] for query in queries} == {query: texts[n] for query, n in queries.items()}
    assert (found(client, "900"), found(client, "C#")[0]) == (["Model XJ900"], "我用Ｃ＃写代码")


def test_an_identifier_reaches_past_many_texts_with_its_parts(backend, client):
    client.add("s", [{"content": f"Vitamin C {number}"} for number in range(150)])
    client.add("s", {"id": "whole", "content": "For many years now she has written most of her programs in C++."})
    backend.settle()

    assert ids(client.query("s", "C++", mode="keyword", k=1)) == ["whole"]


@pytest.fixture
def lunches(backend, client):
    days = {"yesterday": "2025-03-13T12:30-07:00", "today": "2025-03-14T12:30-07:00"}
    client.add(
        "s", [{"id": name, "content": f"lunch {time[8:10]}", "occurred_at": time} for name, time in days.items()]
    )
    backend.settle()


@pytest.mark.usefixtures("lunches")
@pytest.mark.parametrize(
    ("as_of", "meant"),
    [
        ("2025-03-14T18:00-07:00", "yesterday"),
        (datetime(2025, 3, 14, 18, tzinfo=ZoneInfo("America/Los_Angeles")), "yesterday"),
        ("2025-03-15T01:00Z", "today"),
        ("2025-03-15T01:00", "today"),
    ],
)
def test_yesterday_is_that_of_the_offset_of_as_of(backend, client, as_of, meant):
    queued = client.submit("query", "s", text="lunch yesterday", as_of=as_of)
    backend.settle()

    assert ids(client.query("s", "lunch yesterday", as_of=as_of))[0] == meant
    assert client.event(queued).result["hits"][0]["id"] == meant
    assert ids(client.recall("s", "lunch yesterday", as_of=as_of, k=1, gate=False)) == [meant]


@pytest.mark.usefixtures("lunches")
@pytest.mark.parametrize("when", ["3月13日", "昨日の", "ayer", "am 13. März", "le 13 mars", "ontem"])
def test_a_date_in_another_language_lifts_what_occurred_then(client, when):
    assert ids(client.query("s", f"lunch {when}", as_of="2025-03-14T18:00-07:00")) == ["yesterday", "today"]
