"""Seeded English that reads like a report. Each function takes a random.Random."""

NOUNS = """sample method buffer survey estimate budget network schedule sensor archive contract model river harvest
index request committee threshold measurement boundary catalogue procedure signal population reservoir interval
allocation workflow coefficient inventory laboratory transaction forecast district parameter specification
instrument classification policy vessel filter record journey licence surface gradient audit pipeline""".split()
ADJECTIVES = """annual local stable efficient empirical previous regional seasonal different external sufficient
preliminary independent nominal public digital historical marginal typical conservative experimental weekly
optional northern official complete small long-term well-known significant administrative final""".split()
VERBS = """reduces describes replaces affects confirms determines supports exceeds limits reflects improves requires
follows predicts includes simplifies identifies controls explains overestimates accompanies justifies""".split()
ADVERBS = "rarely usually clearly partly consistently often therefore also only substantially still".split()
PREPOSITIONS = "of in for within across after before without under near during".split()
OPENINGS = """However,|In practice,|By contrast,|As a result,|For this reason,|On average,|In most cases,|Even so,
At first sight,|More importantly,|Unfortunately,|In the second year,""".replace("\n", "|").split("|")
CONJUNCTIONS = [", and", ", but", " because", " although", ", whereas", " when", "; moreover,", " unless"]
SURNAMES = """Okafor Lindqvist Moreau Tanaka Alvarez Novak Whitfield Haddad Petrov Brennan Rossi Kowalski Nguyen
Fischer Mensah Larsen Duarte Chandra Yilmaz Abbott""".split()
FIRST_NAMES = "Ada Jonas Mira Tomas Leila Owen Priya Henrik Clara Samuel Ines Kenji".split()
PLACES = "Lisbon Oslo Nairobi Quebec Osaka Lima Perth Dublin Krakow Austin Leiden Accra Turin Bergen".split()


def capitalised(text):
    return text[0].upper() + text[1:]


def phrase(rng):
    words = ["the", *rng.sample(ADJECTIVES, rng.choice([0, 1, 1])), rng.choice(NOUNS)]
    if rng.random() < 0.4:
        words += [rng.choice(PREPOSITIONS), rng.choice([f"each {rng.choice(NOUNS)}", rng.choice(PLACES)])]
    return " ".join(words)


def clause(rng):
    return " ".join([phrase(rng), *rng.sample(ADVERBS, rng.choice([0, 0, 1])), rng.choice(VERBS), phrase(rng)])


def sentence(rng, styled=False):
    text = clause(rng)
    if rng.random() < 0.45:
        text += f"{rng.choice(CONJUNCTIONS)} {clause(rng)}"
    if rng.random() < 0.25:
        endings = [f"by {rng.randint(2, 95)}%", f"since {rng.randint(1950, 2020)}", f"(see {rng.choice(SURNAMES)})"]
        text += " " + rng.choice([*endings, f"in {rng.choice(SURNAMES)}'s {rng.choice(NOUNS)}"])
    if styled and rng.random() < 0.15:
        markup = rng.choice(["*", "**", "`"])
        text += f" under the {markup}{rng.choice(NOUNS)}{markup} rule"
    return capitalised(f"{rng.choice(OPENINGS)} {text}." if rng.random() < 0.25 else f"{text}.")


def sentences(rng, fewest, most, styled=False):
    return [sentence(rng, styled) for _ in range(rng.randint(fewest, most))]


def name(rng, title_case=False):
    """Returns a few words that could head a section or a column."""
    first, second = rng.sample(NOUNS, 2)
    adjective = rng.choice(ADJECTIVES)
    forms = [f"{adjective} {first}", f"{first} and {second}", f"the {first} of the {adjective} {second}"]
    words = rng.choice([*forms, f"{adjective} {first} {second}", first]).split()
    return capitalised(" ".join(capitalised(word) if title_case and len(word) > 3 else word for word in words))


def person(rng):
    return f"{rng.choice(FIRST_NAMES)} {rng.choice(SURNAMES)}"


def reference(rng):
    authors = " and ".join(f"{rng.choice(FIRST_NAMES)[0]}. {who}" for who in rng.sample(SURNAMES, rng.randint(1, 3)))
    journal = f"{rng.choice(ADJECTIVES).title()} {rng.choice(['Review', 'Letters', 'Studies'])}"
    place = f"{rng.randint(1, 60)}({rng.randint(1, 4)}):{rng.randint(1, 900)}, {rng.randint(1970, 2024)}"
    return f"{authors}. {capitalised(clause(rng))}. *{journal}*, {place}."
