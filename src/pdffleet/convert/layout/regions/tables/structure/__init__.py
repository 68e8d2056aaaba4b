"""Works out a table's columns, rows and header where its rules do not show them."""
