package ddl

import "bytes"

type tokenKind uint8

const (
	endToken     tokenKind = iota
	wordToken              // a keyword or an unquoted name
	nameToken              // a quoted name, or one that follows a dot
	stringToken            // 'text'
	numberToken            // 12, 1.5, 1e3
	hexToken               // x'1f', 0x1f
	bitsToken              // b'01', 0b01
	symbolToken            // any other single byte
	unendedToken           // a quotation that runs to the end
)

// token is a range of the statement, quotes included.
type token struct {
	kind       tokenKind
	start, end int
}

// lexer splits a statement that is still in the client's character set, because a string
// with an introducer holds bytes that would not survive a conversion. A copy of it is a bookmark.
type lexer struct {
	*session
	sql []byte
	// tok is the current token, and previous the one before it.
	tok, previous    token
	inVersionComment bool
}

// advance moves to the next token.
func (l *lexer) advance() {
	start := l.skipBlanks(l.tok.end)
	kind, end := l.scan(start)
	l.previous, l.tok = l.tok, token{kind, start, end}
}

// at returns the byte at i, or 0 past the end.
func (l *lexer) at(i int) byte {
	if i < len(l.sql) {
		return l.sql[i]
	}
	return 0
}

// past returns the position after the first occurrence of mark from i on, or the end.
func (l *lexer) past(i int, mark string) int {
	if n := bytes.Index(l.sql[i:], []byte(mark)); n >= 0 {
		return i + n + len(mark)
	}
	return len(l.sql)
}

func (l *lexer) skipWhile(i int, accept func(byte) bool) int {
	for i < len(l.sql) && accept(l.sql[i]) {
		i++
	}
	return i
}

func (l *lexer) skipBlanks(i int) int {
	for i < len(l.sql) {
		switch c, next := l.sql[i], l.at(i+1); {
		case c == ' ' || c >= '\t' && c <= '\r':
			i++
		case c == '#', c == '-' && next == '-' && l.at(i+2) <= ' ':
			i = l.past(i, "\n")
		case c == '/' && next == '*':
			i = l.enterComment(i + 2)
		case c == '*' && next == '/' && l.inVersionComment:
			l.inVersionComment = false
			i += 2
		default:
			return i
		}
	}
	return i
}

// enterComment returns where the SQL goes on: inside the comment if the server runs it.
func (l *lexer) enterComment(i int) int {
	forMariaDB := l.MariaDB && l.at(i) == 'M' && l.at(i+1) == '!'
	if forMariaDB {
		i++
	}
	if l.at(i) != '!' {
		return l.skipComment(i, l.at(i) == ' ' && l.versionDigits(i+1) > 0)
	}
	i++
	digits, version := l.versionDigits(i), 0
	for _, c := range l.sql[i : i+digits] {
		version = version*10 + int(c-'0')
	}
	onlyMySQL := l.MariaDB && !forMariaDB && version >= 50700 && version <= 99999
	if onlyMySQL || l.Version != 0 && version > l.Version {
		return l.skipComment(i, true)
	}
	l.inVersionComment = true
	return i + digits
}

func (l *lexer) versionDigits(i int) int {
	n := 0
	for n < 6 && isDigit(l.at(i+n)) {
		n++
	}
	switch {
	case n < 5:
		return 0
	case n == 6 && (l.MariaDB || l.at(i+n) <= ' '):
		return 6
	}
	return 5
}

// skipComment returns the position after a comment. One that has a version, even after the
// server has blanked its exclamation mark, may have others inside.
func (l *lexer) skipComment(i int, nests bool) int {
	for i < len(l.sql) {
		switch c, next := l.sql[i], l.at(i+1); {
		case c == '*' && next == '/':
			return i + 2
		case c == '/' && next == '*' && nests:
			i = l.past(i+2, "*/")
		default:
			i++
		}
	}
	return i
}

func (l *lexer) scan(i int) (tokenKind, int) {
	if i == len(l.sql) {
		return endToken, i
	}
	c, next := l.sql[i], l.at(i+1)
	touches := l.tok.end == i
	switch {
	case c == '`', c == '"' && l.has(modeANSIQuotes), c == '[' && l.MariaDB && l.has(modeMSSQL):
		return l.scanQuoted(i, nameToken)
	case c == '\'', c == '"':
		return l.scanQuoted(i, stringToken)
	case touches && l.tok.kind == symbolToken && l.sql[i-1] == '.' && isWordByte(c):
		return nameToken, l.wordEnd(i)
	case next == '\'' && lower(c) == 'x':
		return l.scanQuoted(i+1, hexToken)
	case next == '\'' && lower(c) == 'b':
		return l.scanQuoted(i+1, bitsToken)
	case c == '.' && touches && (l.tok.kind == wordToken || l.tok.kind == nameToken):
		return symbolToken, i + 1
	case isDigit(c), c == '.' && isDigit(next):
		return l.scanNumber(i)
	case isWordByte(c):
		return wordToken, l.wordEnd(i)
	}
	return symbolToken, i + 1
}

func (l *lexer) wordEnd(i int) int {
	for i < len(l.sql) && isWordByte(l.sql[i]) {
		i += l.width(i)
	}
	return i
}

// scanNumber also reads names that start with a digit.
func (l *lexer) scanNumber(start int) (tokenKind, int) {
	wordEnd := l.wordEnd(start)
	if l.sql[start] == '0' && wordEnd > start+2 {
		if l.sql[start+1] == 'x' && l.skipWhile(start+2, isHexDigit) == wordEnd {
			return hexToken, wordEnd
		}
		if l.sql[start+1] == 'b' && l.skipWhile(start+2, func(c byte) bool { return c == '0' || c == '1' }) == wordEnd {
			return bitsToken, wordEnd
		}
	}
	i := l.skipWhile(start, isDigit)
	if l.at(i) == '.' {
		i = l.skipWhile(i+1, isDigit)
	}
	if lower(l.at(i)) == 'e' {
		exponent := i + 1
		if l.at(exponent) == '+' || l.at(exponent) == '-' {
			exponent++
		}
		if isDigit(l.at(exponent)) {
			return numberToken, l.skipWhile(exponent, isDigit)
		}
	}
	if i < wordEnd {
		return wordToken, wordEnd
	}
	return numberToken, i
}

func (l *lexer) scanQuoted(start int, kind tokenKind) (tokenKind, int) {
	quote := l.sql[start]
	if quote == '[' {
		quote = ']'
	}
	for i := start + 1; i < len(l.sql); {
		switch c := l.sql[i]; {
		case l.escapes(c, kind), c == quote && l.at(i+1) == quote:
			i += 2
		case c == quote:
			return kind, i + 1
		default:
			i += l.width(i)
		}
	}
	return unendedToken, len(l.sql)
}

func (l *lexer) escapes(c byte, kind tokenKind) bool {
	return c == '\\' && kind == stringToken && !l.has(modeNoBackslashEscapes)
}

var escaped = map[byte]string{
	'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`,
}

// content returns the current word, name or string without quotes and escapes, unconverted.
func (l *lexer) content() []byte {
	t := l.tok
	if isWordByte(l.sql[t.start]) {
		return l.sql[t.start:t.end]
	}
	quote := l.sql[t.end-1]
	out := make([]byte, 0, t.end-t.start)
	for i := t.start + 1; i < t.end-1; {
		switch c := l.sql[i]; {
		case l.escapes(c, t.kind) && escaped[l.sql[i+1]] != "":
			out, i = append(out, escaped[l.sql[i+1]]...), i+2
		case l.escapes(c, t.kind), c == quote:
			out, i = append(out, l.sql[i+1]), i+2
		default:
			n := l.width(i)
			out, i = append(out, l.sql[i:i+n]...), i+n
		}
	}
	return out
}

// width is 2 for a character whose second byte might pass for a backslash or a backtick, else 1.
func (l *lexer) width(i int) int {
	lead := l.sql[i]
	if lead <= 0x80 {
		return 1
	}
	var leads bool
	switch l.client {
	case "sjis", "cp932":
		leads = lead <= 0x9F || lead >= 0xE0 && lead <= 0xFC
	case "gbk", "gb18030":
		leads = lead <= 0xFE
	case "big5":
		leads = lead >= 0xA1 && lead <= 0xF9
	}
	if tail := l.at(i + 1); leads && tail >= 0x40 && tail != 0x7F && tail != 0xFF {
		return 2
	}
	return 1
}

func isDigit(c byte) bool    { return c >= '0' && c <= '9' }
func isHexDigit(c byte) bool { return isDigit(c) || lower(c) >= 'a' && lower(c) <= 'f' }

func isWordByte(c byte) bool {
	return isDigit(c) || lower(c) >= 'a' && lower(c) <= 'z' || c == '_' || c == '$' || c >= 0x80
}

func lower(c byte) byte {
	if c >= 'A' && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}
