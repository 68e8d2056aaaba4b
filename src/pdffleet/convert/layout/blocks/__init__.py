"""The last stage of layout: joins lines into paragraphs, and classifies those as headings, list items and so on."""
