"""General English and medical word forms: which words end a noun phrase, and which name a symptom or a treatment."""

import re
from functools import lru_cache

from gatit.knowledge.words import base_forms


def _forms(words: str) -> frozenset[str]:
    return frozenset(base_forms(words.split()))


BREAKS = frozenset(
    """a about above achieve across add administer administered administering affect affects after against aim
    all allow allows almost alone along already also although always among an and another any appear appears
    apply are around as assess associated at attempt available avoid based be because become becomes been
    before begin begins being below benefit benefits between beyond both but by called can cannot cause caused
    causes causing combined commence compared consider considered consist consists contain containing continue
    could depending despite determine develop developing develops did do does due during e.g each either
    ensure especially establish etc even ever every except exhibit exist exists experience experiences
    experiencing few follow followed following for found from further get give given gives giving had has have
    having he help helps her here his how however i.e if improve improves improving in include included
    includes including indicate indicated infuse initiate insert instead into involve involves involving is it
    its itself just known lead leading leads least less like likely made maintain make makes manage many may
    might monitoring more most much must need needed needs neither no nor not now obtain occur occurring
    occurs of offer often on once one only onto open or other others our over per perform performed place
    prefer prescribe present presenting presents prevent preventing prevents produce produces protect provide
    provided provides providing rather receive receiving recommend recommended recommends reduce reduces
    reducing refer relieve remain remains remove repeat report require required requires requiring respond
    result resulting results same secure seem seems seen several she should show showed shown shows since so
    some sometimes start started starting still such suggest suggests support take taken takes taking tend
    tends than that the their them then there therefore these they this those though three through thus to
    together too toward towards treat treated treating tried try two under undergo undergoing unless until up
    upon use used uses using usually various versus very via was well were what when where whereas whether
    which while who whose why will with within without work works would yet you your""".split()
)

WEAK_MODIFIERS = frozenset(
    """additional adequate adjunctive adjuvant aforementioned aggressive alternative appropriate best better
    certain characteristic classic combination common complete continuous conventional current daily
    definitive different dose doses early effective emergency empiric empirical expensive extensive first
    first-line frequent further g general good high high-dose higher hr ideal immediate important initial
    intensive kg known l large larger later long-term low low-dose lower main mainstay major marked maximum
    mcg mg mild min minimum ml moderate multiple necessary new newer nonspecific occasional older optimal
    particular possible potential preferred primary prominent prompt proper prophylactic recent recurrent
    regular routine safe safer second second-line short-term significant similar simple single slow small
    specific standard strong stronger subsequent successful sufficient traditional typical underlying urgent
    useful usual""".split()
)
EMPTY_MODIFIERS = frozenset(
    """antibiotic drug intravenous invasive iv medical normal oral pharmacologic pharmacological surgical
    systemic topical""".split()
)
"""These do not make a name of a general noun: `medical therapy`."""

SYMPTOM_WORDS = _forms(
    """ache agitation anger angina anxiety apathy ascites belching bleeding blindness blister bloating
    breathlessness bruising bruit burning chills clubbing collapse coma confusion congestion constipation
    convulsion cough crackles cramp deafness deformity dehydration delirium delusion depression discharge
    discoloration discomfort distension distention distress drooling exhaustion fainting fatigue fever
    flatulence flushing hallucination heartburn hiccup hives indigestion inflammation irritability irritation
    itch jaundice lesion lethargy lump malaise murmur nausea nodule nosebleed nystagmus pain pallor
    palpitation palsy panic paralysis paranoia perspiration petechiae purpura rales rash retching rigidity
    rigor scarring seizure shivering shock sneezing snoring sore spasm sputum stridor stupor sweat swelling
    syncope thirst tingling tinnitus tremor twitching ulcer ulceration vertigo vomiting wasting wheeze"""
)
SYMPTOM_NOUNS = _forms(
    """appetite behavior breath breathing change concentration consciousness difficulty disturbance
    dysfunction eye failure gain gait heartbeat impairment loss memory mood mouth movement nose output
    pressure problem pulse rate reflex respiration retention sensation skin sleep sound speech status stool
    temperature throat urination urine vision voice"""
)
"""These name a symptom only with a modifier: `dry mouth`."""
TREATMENT_WORDS = _forms(
    """ablation acupuncture adrenaline amputation analgesia analgesic anesthesia anesthetic antacid aspirin
    bandage brace bypass catheter catheterization charcoal compress counseling counselling cpap cpr
    crystalloid debridement decongestant defibrillation defibrillator dextrose dialysis diet digoxin diuretic
    drainage enema estrogen excision exercise glucagon graft hemodialysis heparin hydration immobilization
    immunization immunoglobulin implant inhaler inotrope insulin intubation iv laxative lithium massage
    nitrate nsaid opiate opioid oxygen pacemaker pacing painkiller radiation rehabilitation rehydration
    resection rest resuscitation saline sedation sedative shunt splint ssri statin stent suction surgery
    tourniquet transfusion transplant transplantation vaccination vaccine vasodilator vasopressor ventilation
    ventilator vitamin warfarin"""
)
TREATMENT_NOUNS = _forms(
    """acid agent agonist analog analogue antagonist antibody bath bicarbonate binder blocker cessation
    chloride cream decompression device dilation dressing drops drug fusion implantation infusion inhibitor
    injection ligation lotion mask medication medicine modification ointment pill position pump removal repair
    replacement restriction spray stabilizer stimulant stimulation stocking sulfate supplement supplementation
    therapy training tube"""
)
"""These name a treatment only with a modifier: `calcium channel blockers`."""

_SYMPTOM_ENDING = re.compile(
    r"\w*(?:algias?|aches?|pno?ea|rrho?ea|rrhages?|uria|o?edema|ae?mia|plegia|paresis|phagia|phasia|phobia|phonia|opia"
    r"|sthesias?|cardia|megaly|[ro]tension|thermia|somnia|rexia|axia|oxia|emesis|ptysis|dynia|dipsia|tonia|kinesia"
    r"|thmias?|penia|arthria|osmia|anosis|phoresis|staxis|uritus|thema|pathy|tinence"
    r"|(?<!ill)(?<!ive)(?<!ous)(?<!thick)ness)"
)
_TREATMENT_ENDING = re.compile(
    r"\w{2,}(?:therap(?:y|ies)|ectom(?:y|ies)|[os]tom(?:y|ies)|plasty|pexy|rrhaphy|centesis|pheresis|desis|tripsy"
    r"|oversion|icoagulation|olysis|olytics?|steroids?|corticoids?|suppressants?|suppression|dilators?|modulators?"
    r"|surgery)|anti-?(?!gen|bod|cip)\w+(?:ics?|ants?|als?|ives?|ines?|ories|toxins?|venom)|\w+-blockers?"
)
# The stems that the World Health Organization gives to families of drugs; then any long word with a chemical's
# ending, but for everyday ones such as `determine`.
_DRUG_ENDING = re.compile(
    r"\w{2,}(?:mab|nib|feron|leukin|poietin|pressin|planin|quimod|siran|[ei]rsen|mycin|floxacin|icol|cidin|oxine|icine"
    r"|(?<!con)(?<!ex)(?<!ac)cept|cillins?|m[yi]cins?|cyclines?|oxacin|penems?|azoles?|fungin|vir|vudine|olol|[ai]lol"
    r"|pril|sartan|dipine|statins?|parins?|xaban|gatran|grel|grelor|plase|kinase|semide|thiazides?|actone|[so]lones?"
    r"|[ai]sone|onide|(?<!les)terol|tropium|phylline|lukast|tidine|setron|pramide|[ae]zepam|zolam|azepines?|barbital"
    r"|caine|profen|fenac|oxen|coxib|oxicam|phen|amol|adol|[co]done|orphine|fentanil|anyl|triptans?|[aei]pine"
    r"|[eo]xetine|faxine|pram|tyline|amine|azine|azide|idone|peridol|toin|proate|racetam|pentin|gabalin|formin|gliptin"
    r"|flozin|glutide|platin|rubicin|taxel|[ai]bine|trexate|[af]amide|olamide|idomide|oprine|sporine?s?|limus"
    r"|phenolate|quine|ephrine|opine|osine|arone|[ai]pamil|azem|dronate|phonates?|terone|prost|entan|afil|oxone|exone"
    r"|idine|azid|ampin|picin|dopa|urinol|glycerin)|ce[fp](?!halic)\w{5,}|(?!\w*(?:medic|determ|routi|exam|intest|guid"
    r"|basel|midl|disci|vacc|crin|cytok|uter|creatin|provi|sui|horm|prot|terol|contr|protoc|along|worldw|margi|doma"
    r"|mainta|machi|outl|decli|combi|imag|overr|glob|alcoh|mile|backb))\w{5,}(?:ine|ide|[^tb]one|ol|[^a]in)"
)


@lru_cache(maxsize=100_000)
def kinds_of(word: str) -> frozenset[str]:
    """Which of `symptom`, `symptom noun`, `drug`, `treatment` and `treatment noun` a word in lower case can be."""
    form, last = base_forms([word])[0], word.rpartition("-")[2]
    kinds = {
        "symptom": form in SYMPTOM_WORDS or _SYMPTOM_ENDING.fullmatch(last),
        "symptom noun": form in SYMPTOM_NOUNS,
        "treatment": form in TREATMENT_WORDS or _TREATMENT_ENDING.fullmatch(word) or _TREATMENT_ENDING.fullmatch(last),
        "drug": _DRUG_ENDING.fullmatch(last) and form not in TREATMENT_NOUNS,
        "treatment noun": form in TREATMENT_NOUNS or word == "fluids",
    }
    return frozenset(kind for kind, fits in kinds.items() if fits and not word.endswith("ed") and word != "resting")
