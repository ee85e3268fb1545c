// Package sql turns SQL text into a syntax tree. It reads the union of the
// standard, DuckDB and Pinot spellings and knows nothing of types, functions or
// dialects: the binder gives the tree its meaning.
//
// Every position is a byte offset in the text that was given to the parser.
// Errors are fault.Syntax, or fault.Unsupported for well-known SQL that the
// tree cannot express.
//
// Parsing takes time linear in the text. No tree is much deeper than MaxDepth,
// so its readers may recurse. No node is shared, and parentheses leave no node.
package sql
