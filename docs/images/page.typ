// The page that the README shows. `typst compile page.typ ../../examples/tides.pdf` prints it.
#set document(title: "Predicting Tides", date: none)
#set page(width: 92mm, height: 82mm, margin: 8mm)
#set text(size: 10pt)
#set par(justify: true)

#text(size: 17pt, weight: "bold")[Predicting Tides]

A tide is a *sum of waves*.#footnote[Wind is left out.]

$ h(t) = sum_(i=1)^n A_i cos (2 pi t) / T_i $

== The main waves

#table(
  columns: (1fr, 1fr, auto),
  align: (left, left, right),
  stroke: none,
  table.hline(),
  table.header[*Wave*][*Cause*][*Period (h)*],
  table.hline(stroke: 0.5pt),
  [M2], [Moon], [12.42],
  [S2], [Sun], [12.00],
  table.hline(),
)
