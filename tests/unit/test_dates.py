from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memline.domain.text.dates import MOST_PERIODS, named_periods
from memline.domain.time import DAY, from_micros

WEDNESDAY = datetime(2025, 3, 12, 15, tzinfo=UTC)


def days(text):
    return [(f"{from_micros(p.start):%Y-%m-%d}", (p.end - p.start) // DAY) for p in named_periods(text, WEDNESDAY)]


@pytest.mark.parametrize(
    ("text", "start", "length"),
    [
        ("on 2024-02-29", "2024-02-29", 1),
        ("at 2024-02-29T10:00:00Z", "2024-02-29", 1),
        ("on 7th of May, 2023", "2023-05-07", 1),
        ("on MAY 7, 2023", "2023-05-07", 1),
        ("on Sept. 3", "2024-09-03", 1),
        ("on 25/12/2024", "2024-12-25", 1),
        ("on 12/25/2024", "2024-12-25", 1),
        ("on 04.04.2024", "2024-04-04", 1),
        ("in February 2024", "2024-02-01", 29),
        ("in March", "2025-03-01", 31),
        ("in April", "2024-04-01", 30),
        ("during 2023", "2023-01-01", 365),
        ("yesterday", "2025-03-11", 1),
        ("the day before yesterday", "2025-03-10", 1),
        ("this morning", "2025-03-12", 1),
        ("last Wednesday", "2025-03-05", 1),
        ("last weekend", "2025-03-08", 2),
        ("last week", "2025-03-03", 7),
        ("three months ago", "2024-12-01", 31),
        ("in the past 3 days", "2025-03-09", 4),
        ("the last week of May 2023", "2023-05-25", 7),
    ],
)
def test_a_period_is_read(text, start, length):
    assert days(f"What happened {text}?") == [(start, length)]


@pytest.mark.parametrize(
    "text", ["03/04/2025", "30 February 2025", "2025-13-01", "May I march on?", "room 2024", "version 1.2.3", ""]
)
def test_what_is_ambiguous_impossible_or_no_date_names_nothing(text):
    assert days(text) == []


def cases(table):
    """Read lines such as `text = 2025-03-01+31`, which is a period's first day and its length."""
    rows = [line.strip().rsplit(" = ", 1) for line in table.strip().splitlines()]
    return [pytest.param(text, periods.split(), id=text) for text, periods in rows]


ENGLISH = """
    in mid-January = 2025-01-11+10
    at the end of February = 2025-02-21+8
    in early May 2023 = 2023-05-01+10
    the second week of June = 2024-06-08+7
    the first and third weeks of June = 2024-06-01+7 2024-06-15+7
    late last month = 2025-02-21+8
    from January 9th to 11th = 2025-01-09+3
    on March 3-5 = 2025-03-03+3
    3rd-5th March = 2025-03-03+3
    between 3 and 5 May 2023 = 2023-05-03+3
    from March 10 to March 20 = 2025-03-10+11
    from Dec 28 to Jan 3, 2024 = 2023-12-28+7
    from Jan to Mar 2024 = 2024-01-01+91
    2024-01-30 to 2024-02-02 = 2024-01-30+4
    from 2022 to 2023 = 2022-01-01+730
    during May and August 2023 = 2023-05-01+31 2023-08-01+31
    on March 3rd and 5th = 2025-03-03+1 2025-03-05+1
    on March 3 and 5 friends came = 2025-03-03+1
    last March = 2024-03-01+31
    this April = 2025-04-01+30
    in January last year = 2024-01-01+31
    In 2022, what did I buy in March? = 2022-03-01+31
    since February = 2025-02-01+40
    in Q3 2024 = 2024-07-01+92
    the first half of 2024 = 2024-01-01+182
    last summer = 2024-06-01+92
    summer of 2022 = 2022-06-01+92
    on Friday, 7 February = 2025-02-07+1
    Tuesday last week = 2025-03-04+1
    on December 1,2023 = 2023-12-01+1
    on Feb 29 = 2024-02-29+1
    on 14-Feb-2024 = 2024-02-14+1
    on 2/14 = 2025-02-14+1
    tomorrow = 2025-03-13+1
    next week = 2025-03-17+7
    a week ago = 2025-03-03+7
    in the last month = 2025-02-09+32
    a few weeks ago = 2025-02-05+36
    Is the march in 2024? = 2024-01-01+366
    the August invoice = 2024-08-01+31
    receipts from April = 2024-04-01+30
    in Jan = 2025-01-01+31
    Jan 5 = 2025-01-05+1
    what did i do in may = 2024-05-01+31
    lunch on 2 may with Ana = 2024-05-02+1
    the 2 May meeting = 2024-05-02+1
    What did I hear from Jan in March? = 2025-03-01+31
    What did April say on June 3? = 2024-06-03+1
    In March, April said no = 2025-03-01+31
    I met Jan 3 days ago = 2025-03-09+1
    What did I tell Ana on May 5? = 2024-05-05+1
    Did I visit La Paz and Los Angeles last week? = 2025-03-03+7
"""
CHINESE_JAPANESE_KOREAN = """
    2024年2月29日做了什么 = 2024-02-29+1
    ２０２４年２月 = 2024-02-01+29
    二〇二四年十二月二十五号 = 2024-12-25+1
    24年5月 = 2024-05-01+31
    2024 年 5 月 3 日 = 2024-05-03+1
    2024.5.3的会议 = 2024-05-03+1
    在2024-05-03吃了什么 = 2024-05-03+1
    去年3月 = 2024-03-01+31
    三月上旬 = 2025-03-01+10
    十一月底 = 2024-11-21+10
    去年年底 = 2024-09-01+122
    去年下半年 = 2024-07-01+184
    2024年第三季度 = 2024-07-01+92
    6月第一周和第三周 = 2024-06-01+7 2024-06-15+7
    1月9日至11日 = 2025-01-09+3
    1月9-11日 = 2025-01-09+3
    2023年3至5月 = 2023-03-01+92
    2023年12月到2月 = 2023-12-01+91
    9月和10月 = 2024-09-01+30 2024-10-01+31
    上个月 = 2025-02-01+28
    上個月15號 = 2025-02-15+1
    上个月月底 = 2025-02-21+8
    上月底 = 2025-02-21+8
    上周三 = 2025-03-05+1
    上周一起吃了什么 = 2025-03-03+7
    上周末 = 2025-03-08+2
    昨天晚上周涛说了什么 = 2025-03-11+1
    前天 = 2025-03-10+1
    三天前 = 2025-03-09+1
    两个月前 = 2025-01-01+31
    最近三天 = 2025-03-09+4
    过去一周 = 2025-03-05+8
    3月5日前 = 2025-03-05+1
    十一月的三个周三 = 2024-11-01+30
    先週何を食べた = 2025-03-03+7
    先週の金曜日 = 2025-03-07+1
    先月 = 2025-02-01+28
    昨日の昼ご飯 = 2025-03-11+1
    一昨日 = 2025-03-10+1
    3日前に = 2025-03-09+1
    3日前 = 2025-03-09+1
    ２ヶ月前 = 2025-01-01+31
    2週間前 = 2025-02-24+7
    去年の3月 = 2024-03-01+31
    令和6年5月3日 = 2024-05-03+1
    3月3日から5日まで = 2025-03-03+3
    2月末に = 2025-02-21+8
    過去3日間 = 2025-03-09+4
    2024년 5월 3일 = 2024-05-03+1
    지난 주 = 2025-03-03+7
    3일 전에 = 2025-03-09+1
    작년 3월 = 2024-03-01+31
"""
EUROPEAN = """
    ¿Qué comí ayer? = 2025-03-11+1
    el 14 de febrero de 2024 = 2024-02-14+1
    ¿Qué hice el 03/04/2024? = 2024-04-03+1
    del 3 al 5 de marzo = 2025-03-03+3
    entre el 3 y el 5 de mayo de 2023 = 2023-05-03+3
    la semana pasada = 2025-03-03+7
    el mes pasado = 2025-02-01+28
    el viernes pasado = 2025-03-07+1
    el pasado marzo = 2024-03-01+31
    en enero del año pasado = 2024-01-01+31
    hace tres días = 2025-03-09+1
    en los últimos 3 días = 2025-03-09+4
    a finales de julio = 2024-07-21+11
    las facturas de abril = 2024-04-01+30
    ¿Qué dijo Julio en mayo? = 2024-05-01+31
    ayer por la mañana = 2025-03-11+1
    en 2023 = 2023-01-01+365
    Was habe ich gestern gegessen? = 2025-03-11+1
    am 14. Februar 2024 = 2024-02-14+1
    Was war am 03.04.2024? = 2024-04-03+1
    Was war am 3.2.? = 2025-02-03+1
    vom 3. bis 5. März = 2025-03-03+3
    letzte Woche = 2025-03-03+7
    im letzten Monat = 2025-02-01+28
    letzten Freitag = 2025-03-07+1
    letzten März = 2024-03-01+31
    im Januar letzten Jahres = 2024-01-01+31
    vor drei Tagen = 2025-03-09+1
    in den letzten 3 Tagen = 2025-03-09+4
    Ende Mai = 2024-05-21+11
    Was hat Jan im August gesagt? = 2024-08-01+31
    Qu'est-ce que j'ai mangé hier ? = 2025-03-11+1
    déjeuner hier = 2025-03-11+1
    avant-hier = 2025-03-10+1
    aujourd’hui = 2025-03-12+1
    le 1er février 2024 = 2024-02-01+1
    du 3 au 5 mars = 2025-03-03+3
    la semaine dernière = 2025-03-03+7
    l'année dernière = 2024-01-01+366
    Qu'ai-je mangé lundi ? = 2025-03-10+1
    vendredi dernier = 2025-03-07+1
    en mars dernier = 2024-03-01+31
    il y a 3 jours = 2025-03-09+1
    ces trois derniers jours = 2025-03-09+4
    à la mi-août = 2024-08-11+10
    au mois d'avril = 2024-04-01+30
    O que comi ontem? = 2025-03-11+1
    em 14 de fevereiro de 2024 = 2024-02-14+1
    de 3 a 5 de março = 2025-03-03+3
    na semana passada = 2025-03-03+7
    no mês passado = 2025-02-01+28
    na sexta-feira passada = 2025-03-07+1
    em março do ano passado = 2024-03-01+31
    há três dias = 2025-03-09+1
    3 dias atrás = 2025-03-09+1
    no início de maio = 2024-05-01+10
    la settimana scorsa = 2025-03-03+7
    tre giorni fa = 2025-03-09+1
    il 3 maggio 2023 = 2023-05-03+1
"""


@pytest.mark.parametrize(("text", "periods"), [*cases(ENGLISH), *cases(CHINESE_JAPANESE_KOREAN), *cases(EUROPEAN)])
def test_dates_are_read_in_each_language(text, periods):
    assert [f"{start}+{length}" for start, length in days(text)] == periods


NO_DATES = """
    What did I hear from Jan?; What did I hear from April?; a letter by June; Option 2 may be better; Option 2 may work
    April said no; May said 3 things; I told Jan 3 times; I gave April 5 dollars; a friend of June; in May's garden
    the protest march; We march 5 miles; March on!; The hotel I stayed in may be closed; Is Tom interested in April?
    Jan and April; the august professor; life on Mars; with mayo; 5 out of 10; the last day of the trip; 1/2 cup
    the last year of college; SKU-2024-03; from 2000 people; Summer called; Black Friday; every Monday; for 3 days
    ¿Qué dijo Julio?; el regalo de Abril; ¿Dónde vive Domingo?; ¿Qué tomo por la mañana?; el 30 de febrero
    Was habe ich von Jan gehört?; Was hat August gesagt?; Wer wohnt hier?; Was trinke ich am Morgen?; Guten Morgen
    What did I cook for April?; my last year of school; in 2000 words; the 2024 march; chaque lundi
    la planète Mars; le cadeau d'Avril; O que o Marco disse?; o carro do Marco; Moro no Rio de Janeiro
    na segunda reunião; non ci vado mai; 五月天的歌; 我学了三个月; 目前天气怎么样; 以前年轻的时候; 每周一次; 坐2号线
    晚上月亮很圆; 13月; 三日月が好き; 3日間の旅行; 第一次见面
"""


@pytest.mark.parametrize("text", [text.strip() for line in NO_DATES.strip().splitlines() for text in line.split(";")])
def test_names_and_ordinary_words_are_no_dates(text):
    assert days(text) == []


@pytest.mark.parametrize(
    ("text", "as_of", "start"),
    [
        ("yesterday", "2025-03-14T18:00-07:00", "2025-03-13T07:00Z"),
        ("今天", "2025-03-15T01:00+08:00", "2025-03-14T16:00Z"),
        ("last month", "2025-03-31T23:00-07:00", "2025-02-01T07:00Z"),
        ("on 2025-03-01", "2025-03-14T18:00+05:30", "2025-02-28T18:30Z"),
    ],
)
def test_days_begin_at_midnight_at_the_offset_of_as_of(text, as_of, start):
    (period,) = named_periods(text, datetime.fromisoformat(as_of))

    assert from_micros(period.start) == datetime.fromisoformat(start)


WORDS = ["last", "in", "on", "May", "feb", "29", "0", "31st", "2024", "9999", "days", "years", "ago", "past", "-", "/"]
WORDS += ["to", "and", "since", "week", "first", "half", "late", "summer", "Friday", "de", "hier", "März", ".", ","]
WORDS += [
    "年",
    "月",
    "日",
    "十",
    "三",
    "〇",
    "第",
    "周",
    "上",
    "至",
    "前",
    "底",
    "半",
    "令和",
    "の",
    "季度",
    "元",
    "几",
]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3)), st.sampled_from(["", " "]), st.datetimes())
def test_no_text_is_an_error(words, gap, as_of):
    periods = named_periods(gap.join(words), as_of)

    assert len(periods) <= MOST_PERIODS
    assert all(period.start < period.end for period in periods)
