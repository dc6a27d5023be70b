package syntax

import (
	"slices"

	"github.com/replicant-cdc/replicant/internal/base/sqlscan"
)

// span is a run of tokens in a statement.
type span struct {
	sql    string
	tokens []sqlscan.Token
}

// items cuts the span into single tokens and groups in parentheses. It leaves out a group that is not closed.
func (s span) items() (items []span) {
	start, depth := 0, 0
	for i, t := range s.tokens {
		if t.Is("(") {
			depth++
		} else if t.Is(")") && depth > 0 {
			depth--
		}
		if depth == 0 {
			items, start = append(items, span{s.sql, s.tokens[start : i+1]}), i+1
		}
	}
	return items
}

// split cuts the span at the commas that are in no group. No piece is empty.
func (s span) split() (pieces []span) {
	start, end := 0, 0
	cut := func() {
		if start < end {
			pieces = append(pieces, span{s.sql, s.tokens[start:end]})
		}
	}
	for _, item := range s.items() {
		if item.is(",") {
			cut()
			start = end + 1
		}
		end += len(item.tokens)
	}
	cut()
	return pieces
}

// isGroup reports whether an item is in parentheses.
func (s span) isGroup() bool { return len(s.tokens) > 1 }

func (s span) inside() span { return span{s.sql, s.tokens[1 : len(s.tokens)-1]} }

// is reports whether an item is one of these keywords or signs.
func (s span) is(texts ...string) bool {
	return len(s.tokens) == 1 && slices.ContainsFunc(texts, s.tokens[0].Is)
}

// text returns that of the first token.
func (s span) text() string {
	if len(s.tokens) == 0 {
		return ""
	}
	return s.tokens[0].Text
}

func (s span) expression() (e Expression) {
	if len(s.tokens) == 0 {
		return e
	}
	e.Text = s.sql[s.tokens[0].Start:s.tokens[len(s.tokens)-1].End]
	for i, t := range s.tokens {
		isCall := i+1 < len(s.tokens) && s.tokens[i+1].Is("(")
		if t.Kind == sqlscan.Name || t.Kind == sqlscan.Word && !isCall {
			e.Names = append(e.Names, t.Text)
		}
	}
	return e
}
