"""The words for dates in each language, as tokens of the one notation that `date_grammar` reads.

| Token | Stands for |
|---|---|
| `M3` | March, by a word that means nothing else |
| `N4` | April, by a word that is also a name. It needs a preposition, a day or a year |
| `V1` | January, by a word that is more often a name or a verb. "From" is not enough |
| `F3` | March, in a date such as 3/14 that may be a fraction |
| `W0`, `w0` | Monday. The second is also another word, and needs "last" or "this" |
| `S6` | The season that starts in June |
| `day@-1` | The day before today, and likewise for other units |
| `3`, `3th`, `3d`, `2025y` | A number, an ordinal, a day that follows its month, a year that leads its date |
| `in`, `from` | A preposition that is about time, and one that is as often about people |
| `back`, `ago` | "Ago", before or after its amount |
| `early`, `+early` | A part of the period that follows, or of the one before |
| `person`, `things` | A word after which a name is likely, and one before which a number is an amount |
| `every` | A word after which a weekday is a habit |
| `_` | Any other word |

Phrases are in lower case without accents, with a space for a hyphen or an apostrophe. The longest one wins.
"""

from collections.abc import Iterable


def _table(lines: str) -> dict[str, str]:
    """Read entries such as `tokens: phrase, phrase`, which end at a semicolon."""
    entries = (entry.split(":") for entry in lines.split(";"))
    return {phrase.strip(): tokens.strip() for tokens, phrases in entries for phrase in phrases.split(",")}


def _numbered(token: str, names: str, first: int = 1) -> dict[str, str]:
    """Number the names in order. A slash parts those of one number."""
    return {name: token.format(n) for n, same in enumerate(names.split(), first) for name in same.split("/")}


def _language(months: str, weekdays: str, numbers: str, ordinals: str, others: str) -> dict[str, str]:
    counted = _numbered("{}", numbers) | _numbered("{}th", ordinals)
    return _numbered("M{}", months) | _numbered("W{}", weekdays, 0) | counted | _table(others)


def _joined(starts: Iterable[tuple[str, int]], units: str) -> dict[str, str]:
    return {start + name: f"{unit}@{shift}" for start, shift in starts for name, unit in _table(units).items()}


MONTHS = "january february march april may june july august september october november december"
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"

SPACED = {
    "english": _language(
        MONTHS,
        WEEKDAYS,
        "a/one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen",
        "first second third fourth fifth sixth seventh eighth ninth tenth",
        """V1: jan; N2: feb; V3: mar; N4: april, apr; N5: may; N6: june; V6: jun; N7: jul; N8: august, aug;
        N9: sep, sept; N10: oct; N11: nov; N12: dec; S3: spring; S6: summer; S9: autumn, fall; S12: winter;
        day: day, days; week: week, weeks; weekend: weekend; month: month, months; quarter: quarter;
        year: year, years; half: half; 1th quarter: q1; 2th quarter: q2; 3th quarter: q3; 4th quarter: q4;
        day@-2: day before yesterday; day@-1: yesterday, last night; day@1: tomorrow; day@2: day after tomorrow;
        day@0: today, tonight, this morning, this afternoon, this evening; week@-2: week before last;
        last: last; past: past; this: this; next: next; ago: ago; the: the; of: of; on: on; and: and, or;
        in: in, during, throughout, as of, month of; from: from, by, before, after, around; since: since;
        to: to, through, thru; until: until, till; between: between;
        early: early, beginning of, start of; mid: mid, middle of; late: late, end of;
        few: few, couple of, a few, a couple of;
        person: hear, heard, hearing, tell, told, ask, asked, give, gave, given, get, got, owe, owes, owed, pay, paid,
            send, sent, said, written, call, called, message, text, email, letter, gift, present, advice, reply, news,
            learn, learned, learnt, borrow, borrowed, receive, received, recommended, suggested, buy, bought, named,
            friend, friends, sister, brother, mother, father, son, daughter, opinion, think;
        person from: interested in, believe in, confide in, confided in, look after, looked after, looking after;
        things: times, am, pm, percent, dollars, euros, pounds, miles, km, hours, minutes, people, questions, words;
        weekend@-1: over the weekend; 20: twenty; 30: thirty; _: black friday""",
    ),
    "spanish": _language(
        "enero febrero marzo abril mayo junio julio agosto septiembre/setiembre octubre noviembre diciembre",
        "lunes martes miercoles jueves viernes sabado domingo",
        "un/una/uno dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince",
        "primer/primero/primera segundo/segunda tercer/tercera cuarto/cuarta",
        """N1: ene; N2: feb; N4: abril, abr; N5: mayo; N7: julio; N9: sept; N10: oct; N11: nov; N12: dic;
        day: dia, dias; week: semana, semanas; weekend: fin de semana, finde; month: mes, meses; quarter: trimestre;
        year: ano, anos; half: semestre, mitad; on: el, el dia;
        day@-2: anteayer, antier, antes de ayer, anteanoche; day@-1: ayer, anoche; day@1: manana; day@2: pasado manana;
        day@0: hoy, esta manana, esta tarde, esta noche; last: pasado, pasada; past: ultimo, ultima, ultimos, ultimas;
        this: este, esta; next: proximo, proxima, que viene; back: hace; ago: atras; the: la, los, las; of: de, del;
        and: y, o; in: en, durante, mes de; from: antes de, despues de; since: desde, desde el; to: a, al;
        until: hasta, hasta el; between: entre; few: unos, unas, un par de;
        early: principios de, comienzos de, inicios de, primeros de; mid: mediados de; late: finales de, fines de;
        person from: pienso en, piensa en, confio en, confia en; things: veces, euros, horas, minutos, personas;
        _: la manana, cada manana""",
    ),
    "french": _language(
        "janvier fevrier mars avril mai juin juillet aout septembre octobre novembre decembre",
        "",
        "un/une deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze",
        "premier/premiere deuxieme troisieme quatrieme",
        """N1: janv; N2: fevr, fev; N3: mars; N4: avril, avr; N5: mai; N7: juil; N10: oct; N11: nov; N12: dec;
        on W0: lundi; on W1: mardi; on W2: mercredi; on W3: jeudi; on W4: vendredi; on W5: samedi; on W6: dimanche;
        every: chaque; S3: printemps; S6: l ete; this S6: cet ete; S9: automne; S12: hiver;
        day: jour, jours; week: semaine, semaines; weekend: week end, weekend; month: mois; quarter: trimestre;
        year: an, ans, annee, annees; half: semestre; day@-2: avant hier; day@-1: hier, la nuit derniere;
        day@0: aujourd hui, ce matin, ce midi, cet apres midi, ce soir; day@1: demain; day@2: apres demain;
        last: dernier, derniere, passe, passee; past: derniers, dernieres; this: ce, cet, cette; back: il y a;
        next: prochain, prochaine; on: le; the: la, l, les, ces; of: de, d, du; and: et, ou; to: a, au;
        in: en, pendant, durant, courant, mois de, mois d; from: avant, apres, vers; since: depuis, depuis le;
        until: jusqu a, jusqu au, jusqu en; between: entre; few: quelques;
        early: debut; mid: mi, milieu; late: fin; things: fois, euros, heures, h, minutes, personnes""",
    ),
    "portuguese": _language(
        "janeiro fevereiro marco abril maio junho julho agosto setembro outubro novembro dezembro",
        "",
        "um/uma dois/duas tres quatro cinco seis sete oito nove dez onze doze treze catorze/quatorze quinze",
        "primeiro/primeira segundo terceiro/terceira quarto",
        """N2: fev; N3: marco; N4: abril, abr; N11: nov;
        W0: segunda feira; W1: terca feira, terca; W2: quarta feira; W3: quinta feira; W4: sexta feira; W5: sabado;
        W6: domingo; w0: segunda; w2: quarta; w3: quinta; w4: sexta; 2th week: segunda semana; 4th week: quarta semana;
        day: dia, dias; week: semana, semanas; weekend: fim de semana, final de semana; month: mes, meses;
        quarter: trimestre; year: ano, anos; half: semestre; day@-2: anteontem, antes de ontem; day@-1: ontem;
        day@0: hoje, esta manha, esta tarde, esta noite; day@1: amanha; day@2: depois de amanha;
        last: passado, passada; past: ultimo, ultima, ultimos, ultimas; this: este, esta, neste, nesta, deste, desta;
        next: proximo, proxima, que vem; back: ha, faz; ago: atras; on: no, na, no dia; the: o, os, nos, nas;
        of: de, do, da; and: e, ou; in: em, durante, mes de; from: antes de, depois de; since: desde;
        to: a, ao; until: ate; between: entre; few: uns, umas, alguns, algumas;
        early: inicio, comeco; mid: meados; late: fim, final; things: vezes, reais, euros, horas, minutos, pessoas;
        _: rio de janeiro""",
    ),
    "german": _language(
        "januar/janner februar marz/maerz april mai juni juli august september oktober november dezember",
        "montag dienstag mittwoch donnerstag freitag samstag/sonnabend sonntag",
        "einem/einer zwei drei vier funf sechs sieben acht neun zehn elf zwolf dreizehn vierzehn",
        "erste/ersten zweite/zweiten dritte/dritten vierte/vierten",
        """V1: jan; N2: feb; N4: april, apr; N5: mai; N6: juni; N7: juli; N8: august, aug; N9: sep, sept; N10: okt;
        N11: nov; N12: dez; S3: fruhling, fruhjahr; S6: sommer; S9: herbst; S12: winter;
        day: tag, tage, tagen; week: woche, wochen; weekend: wochenende; month: monat, monate, monaten, monats;
        quarter: quartal; year: jahr, jahre, jahren, jahres; half: halbjahr; year@-1: vorjahr; month@-1: vormonat;
        day@-2: vorgestern; day@-1: gestern, gestern morgen, letzte nacht; day@0: heute, heute morgen; day@1: morgen;
        day@2: ubermorgen; week@-2: vorletzte woche, vorletzten woche; month@-2: vorletzten monat;
        last: letzte, letzten, letzter, letztes, letztem, vergangene, vergangenen, vergangener, vergangenes, vorige,
            vorigen, voriger, voriges; this: diese, diesen, dieser, dieses, diesem; the: der, den, dem, des;
        next: nachste, nachsten, nachster, nachstes, kommende, kommenden; back: vor; on: am; and: und, oder;
        in: im, in, vom, ab, wahrend, im monat, im jahr, im jahre; from: von, nach; since: seit, seit dem;
        until: bis, bis zum; between: zwischen; few: ein paar, einigen, paar; early: anfang; mid: mitte; late: ende;
        person: gehort, bekommen, nachricht, brief, geschenk, mail, anruf, habe, hat, sagte;
        things: mal, euro, uhr, stunden, minuten, leute; _: hier, am morgen, guten morgen, jeden morgen""",
    ),
    "italian": _language(
        "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
        "lunedi martedi mercoledi giovedi venerdi sabato domenica",
        "un/una due tre quattro cinque sei sette otto nove dieci undici dodici tredici quattordici quindici",
        "primo/prima secondo/seconda terzo/terza quarto/quarta",
        """day: giorno, giorni; week: settimana, settimane; weekend: fine settimana, weekend; month: mese, mesi;
        quarter: trimestre; year: anno, anni; half: semestre; day@-2: altro ieri, altroieri; day@-1: ieri;
        day@0: oggi, stamattina, stasera; day@1: domani; day@2: dopodomani; last: scorso, scorsa;
        past: ultimo, ultima, ultimi, ultime; this: questo, questa, quest; next: prossimo, prossima; ago: fa;
        on: il, lo, l; the: la, gli, negli, nelle; of: di, del, dell, della, dello; and: e, o; to: a, ad, al;
        in: in, nel, durante, mese di; from: da, dal; until: fino a, fino al; between: tra, fra; few: qualche, alcuni;
        early: inizio; mid: meta; late: fine; things: volte, euro, ore, minuti, persone""",
    ),
}

_CHINESE = (
    _joined(
        [("上上", -2), ("上", -1), ("本", 0), ("这", 0), ("這", 0), ("下", 1), ("下下", 2)],
        """week: 周, 週, 星期, 礼拜, 禮拜, 个星期, 個星期, 个礼拜, 個禮拜; weekend: 周末, 週末, 个周末, 個週末;
        month: 月, 个月, 個月; quarter: 季度, 个季度, 個季度""",
    )
    | {
        week + name: token
        for week in ("周", "週", "星期", "礼拜", "禮拜")
        for name, token in _numbered("on W{}", "一 二 三 四 五 六 日/天", 0).items()
    }
    | _table(
        """day@-3: 大前天; day@-2: 前天, 前晚; day@-1: 昨天, 昨日, 昨晚, 昨夜; day@0: 今天, 今日, 今晚, 今早;
        day@1: 明天, 明日, 明晚; day@2: 后天, 後天; year@-2: 前年; year@-1: 去年; year@0: 今年, 本年; year@1: 明年;
        +early: 上旬, 初, 头, 年初, 月初; +mid: 中旬, 年中, 月中旬; +late: 下旬, 底, 末, 年底, 年末, 月底, 月末;
        +1th half: 上半年; +2th half: 下半年; +0th week: 最后一周, 最後一週, 最后一个星期;
        S3: 春天, 春季; S6: 夏天, 夏季; S9: 秋天, 秋季; S12: 冬天, 冬季; past few day: 前几天, 前幾天, 这几天, 這幾天;
        past: 最近, 过去, 過去, 近; ago: 前, 以前, 之前; to: 至, 到, ~, 〜; and: 和, 与, 與, 及, 或, 、; of: 的;
        +since: 以来, 以來, 至今; between: 从, 從;
        _: 晚上, 早上, 马上, 馬上, 加上, 网上, 網上, 线上, 線上, 路上, 线下, 線下, 一下, 目前, 当前, 當前, 提前, 如今,
            日本, 基本, 成本, 版本, 说明, 說明, 然后, 然後, 之后, 之後, 以后, 以後, 最后, 最後, 每周, 每週, 每星期,
            每个星期, 附近, 五月天, 今日头条, 初步, 初次, 初级, 头发, 头疼, 头痛"""
    )
)

_JAPANESE = (
    _joined(
        [("先々", -2), ("先", -1), ("今", 0), ("来", 1), ("再来", 2)],
        "week: 週; weekend: 週末; month: 月",
    )
    | {
        name + end: token
        for end in ("曜", "曜日")
        for name, token in _numbered("on W{}", "月 火 水 木 金 土 日", 0).items()
    }
    | _table(
        """day@-2: 一昨日, おととい; day@-1: 昨日, きのう, 昨夜, 昨晩, ゆうべ; day@0: 今日, 本日, 今朝, 今夜, 今晩;
        day@1: 明日; day@2: 明後日, あさって; year@-2: 一昨年, おととし; year@-1: 去年, 昨年; year@0: 今年;
        year@1: 来年; +early: 上旬, 初旬, 初め, 始め, はじめ, 初頭; +mid: 中旬, 半ば; +late: 下旬, 末, 終わり;
        +0th week: 最終週; +1th half: 前半; +2th half: 後半; S3: 春; S6: 夏; S9: 秋; S12: 冬; past: 過去, 最近, 直近,
        ここ; ago: 前; to: から, ~, 〜; and: と, や, 、; of: の; +since: 以来, 以降; _: 三日月, 五月雨, 名前, 午前"""
    )
)

_KOREAN = (
    _joined(
        [("지지난", -2), ("지난", -1), ("저번", -1), ("이번", 0), ("다음", 1)],
        "week: 주; weekend: 주말; month: 달",
    )
    | {f"{name}요일": token for name, token in _numbered("on W{}", "월 화 수 목 금 토 일", 0).items()}
    | _table(
        """day@-2: 그저께, 그제; day@-1: 어제, 어젯밤; day@0: 오늘; day@1: 내일; year@-2: 재작년; year@-1: 작년, 지난해;
        year@0: 올해; year@1: 내년; +early: 초; +mid: 중순; +late: 말; last: 지난; past: 최근; ago: 전;
        to: 부터, ~; and: 과, 와"""
    )
)

UNSPACED = {"chinese": _CHINESE, "japanese": _JAPANESE, "korean": _KOREAN}

COUNTERS = _table(
    """year: 年, 년; month: 个月, 個月, ヶ月, か月, カ月, ヵ月, ケ月, 箇月, 개월, 달; day: 天, 日間; M: 月, 月份, 월;
    d: 日, 号, 號, 일; week: 周, 週, 週間, 週目, 星期, 个星期, 個星期, 个礼拜, 주, 주일; quarter: 季度, 四半期, 분기;
    things: 号线, 号楼, 号線, 号室, 年级, 年生, 周年, 周岁"""
)
"""What follows a number in Chinese, Japanese and Korean."""

ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925}
"""The year before each Japanese era's first."""
