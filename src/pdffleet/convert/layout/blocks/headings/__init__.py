"""Finds the headings of a page whose tags do not mark them.

Rules are used because a fitted model did worse on real documents. It had 120 boosted trees over 41 features of a
paragraph and its neighbours, and was trained on 38,000 paragraphs of generated, tagged and bookmarked PDFs. It matched
the rules on generated documents, but scored 0.81 against 0.84 on 40 unseen papers.
"""
