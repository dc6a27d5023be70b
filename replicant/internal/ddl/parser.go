package ddl

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/replicant-cdc/replicant/events"
)

// parser reads tokens from left to right and never recurses, so nesting costs it nothing.
// After its first failure it sees only the end of the statement, which ends every loop.
type parser struct {
	lexer
	err error
}

func newParser(s *session, sql []byte) *parser {
	p := &parser{lexer: lexer{session: s, sql: sql}}
	p.advance()
	return p
}

// fail records what was expected. It quotes nothing, since the statement may hold a secret.
func (p *parser) fail(expected string) {
	if p.err == nil {
		p.err = fmt.Errorf("the statement is not understood: expected %s at byte %d", expected, p.tok.start)
	}
	p.tok = token{endToken, len(p.sql), len(p.sql)}
}

func (p *parser) atEnd() bool { return p.tok.kind == endToken || p.is(";") }

func (p *parser) expectEnd() {
	if !p.atEnd() {
		p.fail("the end")
	}
}

// is reports whether the current token is the given keyword or symbol.
func (p *parser) is(keyword string) bool {
	t := p.tok
	if t.end-t.start != len(keyword) || t.kind != wordToken && t.kind != symbolToken {
		return false
	}
	for i := range len(keyword) {
		if lower(p.sql[t.start+i]) != lower(keyword[i]) {
			return false
		}
	}
	return true
}

// accept consumes the first of the phrases that comes next. A phrase is keywords and symbols
// separated by spaces.
func (p *parser) accept(phrases ...string) bool {
	return slices.ContainsFunc(phrases, p.acceptPhrase)
}

func (p *parser) acceptPhrase(phrase string) bool {
	start := p.lexer
	for keyword := range strings.SplitSeq(phrase, " ") {
		if !p.is(keyword) {
			p.lexer = start
			return false
		}
		p.advance()
	}
	return true
}

// sees is accept without consuming anything.
func (p *parser) sees(phrases ...string) bool {
	ahead := *p
	return ahead.accept(phrases...)
}

func (p *parser) expect(phrases ...string) {
	if !p.accept(phrases...) {
		p.fail(strconv.Quote(phrases[0]))
	}
}

func (p *parser) atName() bool { return p.tok.kind == wordToken || p.tok.kind == nameToken }

func (p *parser) name() string {
	if !p.atName() {
		p.fail("a name")
		return ""
	}
	return p.takeText()
}

// text reads a string, or a name where the grammar takes either.
func (p *parser) text() string {
	if p.tok.kind == stringToken {
		return p.takeText()
	}
	return p.name()
}

func (p *parser) takeText() string {
	text := p.decode(p.content())
	p.advance()
	return text
}

// source returns the SQL from start to the end of the last token consumed.
func (p *parser) source(start int) string {
	return p.decode(p.sql[start:max(start, p.previous.end)])
}

// columnName drops the qualifiers that MySQL 5.7 and MariaDB allow.
func (p *parser) columnName() string {
	p.accept(".")
	name := p.name()
	for p.accept(".") {
		name = p.name()
	}
	return name
}

// tableName reads a name that is in the session's database unless it is qualified.
func (p *parser) tableName() events.TableName { return p.tableNameIn(p.database) }

func (p *parser) tableNameIn(database string) events.TableName {
	p.accept(".")
	name := p.foldName(p.name())
	if !p.sees(". *") && p.accept(".") {
		database, name = name, p.foldName(p.name())
	}
	return events.TableName{Database: database, Name: name}
}

// size reads a length or a precision. The server ignores a fraction.
func (p *parser) size() int {
	digits, _, _ := strings.Cut(string(p.sql[p.tok.start:p.tok.end]), ".")
	n, err := strconv.ParseUint(digits, 10, 32)
	if err != nil {
		p.fail("a size")
		return 0
	}
	p.advance()
	return int(n)
}

// skip consumes one token, or a whole group in parentheses.
func (p *parser) skip() {
	for depth := 0; ; {
		switch {
		case p.tok.kind == endToken, p.tok.kind == unendedToken:
			p.fail("more")
			return
		case p.is("("):
			depth++
		case p.is(")"):
			depth--
		}
		p.advance()
		if depth <= 0 {
			return
		}
	}
}

func (p *parser) skipGroup() {
	if !p.is("(") {
		p.fail(`"("`)
	}
	p.skip()
}

// skipUntil stops before one of the phrases outside parentheses, or at the end.
func (p *parser) skipUntil(phrases ...string) {
	for !p.atEnd() && !p.sees(phrases...) {
		p.skip()
	}
}

// skipWait passes over MariaDB's lock timeout.
func (p *parser) skipWait() {
	if !p.accept("NOWAIT") && p.accept("WAIT") {
		p.skip()
	}
}

// acceptAssignment passes over "name = value", the form of the options that engines define.
func (p *parser) acceptAssignment() bool {
	ahead := *p
	ahead.advance()
	if !p.atName() || !ahead.accept("=") {
		return false
	}
	*p = ahead
	p.skip()
	return true
}

// acceptOption passes over one of the named options and its value.
func (p *parser) acceptOption(names ...string) bool {
	if !p.accept(names...) {
		return false
	}
	p.accept("=")
	p.skip()
	return true
}
