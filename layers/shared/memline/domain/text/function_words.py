"""The words of each language that carry no subject. They are indexed, and left out of a query that has others."""

SPACED = {
    "english": """a an the this that these those some any each such
        i me my mine we us our you your he him his she her it its they them their
        am is are was were be been being do does did doing done have has had having
        can could shall should will would may might must s t d ll m re ve
        what when where which who whom whose why how
        about as at by for from in into of on onto to with and but if or so than then there also""",
    "spanish": """el la los las un una unos unas lo al del este esta estos estas ese esa esos esas eso esto
        algún alguna algo cada yo me mi mis tú tu tus él ella ellos ellas le les se su sus nos nosotros nuestro nuestra
        usted soy eres es somos son era fue fui ser estoy está estás están estaba estar he has ha han hay había
        tengo tienes tiene tienen tenía hago hace hice hizo puedo puede debo debe
        qué quién quiénes cuál cuáles cuándo dónde adónde cómo cuánto cuánta cuántos cuántas porque
        a de en con por para sobre desde hasta entre y e o pero si también muy""",
    "german": """der die das den dem des ein eine einen einem einer eines dieser diese dieses diesen diesem etwas
        ich mich mir mein meine meinen meinem meiner meines du dich dir dein deine er ihn ihm sein seine seinen seinem
        seiner sie ihr ihre ihren ihrem ihrer es wir uns unser unsere sich man bin bist ist sind war waren habe hast hat
        haben hatte hatten wird werde werden wurde kann kannst können soll sollte muss will gibt
        was wer wen wem wessen wann wo woher wohin warum wie welche welcher welches welchen welchem wogegen worauf womit
        in im an am auf aus bei beim mit nach von vom zu zum zur für über um gegen und oder aber wenn dass als auch
        so""",
    "french": """le la les l un une des du de d au aux ce cet cette ces c ça chaque quelque
        je j me m moi mon ma mes tu te t toi ton ta tes il elle on ils elles lui se s son sa ses leur leurs nous notre
        nos vous votre vos y en suis es est sommes êtes sont était être ai as a avons avez ont avait avoir fait fais
        peux peut dois doit que qu qui quoi quel quelle quels quelles quand où comment pourquoi combien
        à dans par pour sur avec chez et ou mais si aussi très ne n""",
    "portuguese": """o a os as um uma uns umas ao aos à do da dos das no na nos nas num numa pelo pela este esta esse
        essa isso isto algum alguma cada eu me meu minha meus minhas tu teu tua você vocês ele ela eles elas lhe se
        seu sua seus suas dele dela nós nosso nossa sou é somos são era foi fui ser estou está estão estava estar
        tenho tem têm tinha há faz fiz fez posso pode devo deve que quem qual quais quando onde como quanto quanta
        quantos quantas porque de em com por para sobre desde até entre e ou mas também muito""",
    "italian": """il lo la i gli le l un uno una del dello della dei degli delle dell al alla ai alle all dal dalla nel
        nella nei sul sulla questo questa quello quella ogni io mi mio mia miei mie tu ti tuo tua lui lei si suo sua
        noi ci nostro nostra loro sono è siamo era ho hai ha abbiamo hanno posso può devo deve
        che cosa chi quale quali qual quando dove come perché quanto quanti quante di a da in con su per tra fra e ed o
        ma se anche molto""",
    "dutch": """de het een deze die dit dat elke ik me mij mijn je jij jouw hij hem zijn zij ze haar wij we ons onze hun
        ben bent is was waren heb hebt heeft hebben had wordt worden werd kan kunnen zal moet
        wat wie waar wanneer waarom hoe welke welk hoeveel in op aan bij met naar van voor uit over om te en of maar als
        ook er""",
    "swedish": """en ett den det de denna detta varje jag mig min mitt mina du dig din han honom hans hon henne hennes
        vi oss vår deras sig sin är var har hade blir kan ska skulle måste vad vem när varför hur vilken vilket vilka
        i på av till från med för om och eller men att som också""",
    "turkish": """bir bu şu o her ben benim bana beni sen senin onun ona biz bizim siz onlar ne neden nasıl nerede
        nereye kim hangi kaç mi mı mu mü ve veya ama ile için gibi de da çok""",
    "russian": """я меня мне мой моя моё мои моего моей ты тебя тебе твой он его ему она её ей мы нас нам наш вы вас ваш
        они их им это этот эта эти тот свой был была было были быть есть может что кто где куда когда как почему зачем
        какой какая какое какие каком сколько в во на с со к у о об от до из за по для и а но или если ли же бы""",
}

ALSO_ENGLISH = """die den man hat war bin hast wen wem als aus gegen des son ton ma mes ces est pour par comment dans
    aux los las del era con para sus hay ese esa fue dos das nos com tem pode ate sao ele ela lei dove come per chi
    cosa mio mia lui dal ben bent hem met van over wat had het dit dat een hoe ons hun var min men till den sin dig
    han hans hon mitt mina vad som att nar her kim sen ama ile mit ist ich sur les lo nel all col soy wer dem ses sua
    eles pela nella fra tra ella elle mon vos sou zum kan hade ska mig sig bana uber fur mir dir
    dell algo uno num med fran oss dei como"""
"""These also turn up in English, as words, names or abbreviations, so that one alone does not show their language."""

LETTERS = {
    "spanish": "¿¡ñáíóúé",
    "german": "äöüß",
    "french": "àâçèéêëîôùûœ",
    "portuguese": "ãõçáâéêíóôú",
    "italian": "àèìòù",
    "swedish": "åäö",
    "turkish": "ğışçöü",
}

UNSPACED = """什么 什麼 为什么 為什麼 怎么 怎麼 怎样 怎樣 怎么样 如何 哪些 哪个 哪個 哪里 哪裡 哪儿 哪位 哪家 哪种
    哪種 哪项 多少 是否 是不是 有没有 我们 我們 你们 你們 他们 他們 她们 自己 这个 這個 那个 那個 这些 這些 那些 一个
    一個 一些 请问 請問 因为 因為 所以 但是 如果 或者 还是 還是 以及 关于 關於 可以 应该 應該 已经 已經 时候 時候 为了
    為了 です ですか でした でしたか ます ますか ました ましたか ません でしょう ください している しています していた
    して した する いる ある あり いま について という から まで より ので こと もの これ それ あれ この その あの
    どこ どれ どの どんな どう いつ だれ なに なん なぜ いくつ いくら わたし あなた
    무엇 뭐 어디 언제 누구 어떤 어떻게 무슨 나는 내가 나의 저는 제가 우리 입니까 입니다 인가요 습니까 습니다 나요 에서
    에게 으로"""
"""Words of Chinese, Japanese and Korean. A query is cut at them, and no pair of characters reaches into one."""

CHARACTERS = """的了吗嗎呢吧啊是在有我你您他她它们們这這那哪谁誰和与與及或也都就把被
    对對从從向给給为為于於之其个個并並而着过過 私僕何彼はがをにのへとでもやか은는이가을를의에도와과요"""
"""Characters that are mostly function words. They may be part of other words, so a pair with one counts for less."""
