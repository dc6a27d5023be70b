package syntax

import (
	"strings"

	"github.com/replicant-cdc/replicant/internal/base/sqlscan"
)

var leafKinds = map[sqlscan.Kind]Kind{
	sqlscan.Number: Number, sqlscan.String: String, sqlscan.HexNumber: Hex, sqlscan.HexString: Hex, sqlscan.Name: Column,
}

// primary reads a literal, a column, a call, or an expression in parentheses.
func (p *parser) primary() *Node {
	if kind, isLeaf := leafKinds[p.tokens[0].Kind]; isLeaf {
		return &Node{Kind: kind, Text: p.take().Text}
	}
	if p.accept("(") {
		n := p.expression()
		p.expect(")")
		return n
	}
	if p.tokens[0].Kind != sqlscan.Word {
		return p.unexpected()
	}
	written := p.take().Text
	switch word, next := strings.ToLower(written), p.tokens[0].Kind; {
	case word == "null":
		return &Node{}
	case word == "true", word == "false":
		return call(word)
	case word == "case":
		return p.choice()
	case next == sqlscan.String && (word == "date" || word == "time" || word == "timestamp"):
		return call("cast", p.primary(), &Node{Kind: Keyword, Text: word})
	case word[0] == '_' && (next == sqlscan.String || next == sqlscan.HexNumber || next == sqlscan.HexString):
		return &Node{Kind: String, Text: p.take().Text, Charset: word[1:]}
	case p.accept("("):
		return p.function(word)
	}
	return &Node{Kind: Column, Text: written}
}

// choice reads what follows CASE.
func (p *parser) choice() *Node {
	var subject *Node
	if !p.tokens[0].Is("when") {
		subject = p.expression()
	}
	n := call("case")
	for p.accept("when") {
		condition := p.expression()
		if subject != nil {
			condition = call("=", subject, condition)
		}
		p.expect("then")
		n.Args = append(n.Args, condition, p.expression())
	}
	otherwise := &Node{}
	if p.accept("else") {
		otherwise = p.expression()
	}
	p.expect("end")
	n.Args = append(n.Args, otherwise)
	return n
}

// function reads what follows a function's opening parenthesis.
func (p *parser) function(name string) *Node {
	n := call(name)
	switch name {
	case "cast":
		n.Args = append(n.Args, p.expression())
		p.expect("as")
		n.Args = append(n.Args, p.castType())
	case "convert":
		n = call("cast", p.expression())
		p.expect("using")
		n.Args = append(n.Args, &Node{Kind: Keyword, Text: "char", Charset: p.keyword().Text})
	case "extract":
		unit := p.keyword()
		p.expect("from")
		n.Args = []*Node{p.expression(), unit}
	case "timestampdiff":
		unit := p.keyword()
		p.expect(",")
		return call(name, append(p.arguments(), unit)...)
	case "trim":
		n.Args = p.trimArguments()
	case "json_value":
		n.Args = append(n.Args, p.expression())
		p.expect(",")
		n.Args = append(n.Args, p.expression())
		if p.accept("returning") {
			n.Args = append(n.Args, p.castType())
		}
	default:
		return call(name, p.arguments()...)
	}
	p.expect(")")
	return n
}

func (p *parser) trimArguments() []*Node {
	side, hasSide := p.acceptAny("both", "leading", "trailing")
	if !hasSide {
		side = "both"
	}
	text, removed := p.expression(), &Node{Kind: String, Text: " "}
	if p.accept("from") {
		text, removed = p.expression(), text
	}
	return []*Node{text, removed, {Kind: Keyword, Text: side}}
}

func (p *parser) castType() *Node {
	n := p.keyword()
	if p.accept("(") {
		n.Args = p.arguments()
	}
	if p.accept("character") {
		p.expect("set")
		n.Charset = p.keyword().Text
	} else if p.accept("charset") {
		n.Charset = p.keyword().Text
	}
	if p.accept("array") {
		n.Text += " array"
	}
	return n
}
