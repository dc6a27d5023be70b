// Package sqlscan cuts MySQL's SQL, given in UTF-8, into tokens, as the server does under its default sql_mode.
package sqlscan

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Token is a word, a name, a literal or a sign.
type Token struct {
	Kind Kind
	// Text is the bytes that a name or a string stands for, and otherwise the token as it is written.
	Text string
	// Start and End are offsets in the SQL.
	Start, End int
}

// Kind is a sort of token.
type Kind uint8

// The kinds.
const (
	End       Kind = iota // follows the last token
	Word                  // a keyword, or a name without quotes
	Name                  // in backquotes
	Number                // without a sign
	String                // in single or double quotes
	HexNumber             // 0x41 or b'1000001'
	HexString             // X'41'
	Sign
)

// Is reports whether the token is a sign or a keyword, in any case.
func (t Token) Is(text string) bool {
	return (t.Kind == Word || t.Kind == Sign) && len(t.Text) == len(text) && strings.EqualFold(t.Text, text)
}

// Scan returns the tokens of SQL that a user has written. The last is of the kind End.
func Scan(text string) ([]Token, error) { return (&scanner{text: text}).scan() }

// ScanShown is Scan for SQL that a server has printed. What its version comments hold is read as SQL.
func ScanShown(text string) ([]Token, error) { return (&scanner{text: text, shown: true}).scan() }

type scanner struct {
	text  string
	at    int
	shown bool
	// inVersion is true within a version comment.
	inVersion bool
}

// ErrorAt returns an error that begins with the place of an offset in text.
func ErrorAt(text string, offset int, format string, args ...any) error {
	before := text[:offset]
	place := fmt.Sprintf("character %d", utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])+1)
	if strings.Contains(strings.TrimSpace(text), "\n") {
		place = fmt.Sprintf("line %d, %s", strings.Count(before, "\n")+1, place)
	}
	return fmt.Errorf("at %s: %s", place, fmt.Sprintf(format, args...))
}

func (s *scanner) fail(format string, args ...any) error {
	return ErrorAt(s.text, s.at, format, args...)
}

func (s *scanner) scan() ([]Token, error) {
	var tokens []Token
	for {
		if err := s.skipBlanks(); err != nil {
			return nil, err
		}
		if s.at == len(s.text) {
			return append(tokens, Token{Start: s.at, End: s.at}), nil
		}
		t, size, err := s.next(s.text[s.at:])
		if err != nil {
			return nil, err
		}
		t.Start, t.End = s.at, s.at+size
		tokens, s.at = append(tokens, t), t.End
	}
}

func (s *scanner) skipBlanks() error {
	for {
		rest := strings.TrimLeft(s.text[s.at:], " \t\r\n\f\v")
		s.at = len(s.text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "#"), strings.HasPrefix(rest, "--") && (len(rest) == 2 || rest[2] <= ' '):
			line, _, _ := strings.Cut(rest, "\n")
			s.at += len(line)
		case s.shown && versionMark.MatchString(rest):
			s.at, s.inVersion = s.at+len(versionMark.FindString(rest)), true
		case s.inVersion && strings.HasPrefix(rest, "*/"):
			s.at, s.inVersion = s.at+len("*/"), false
		case strings.HasPrefix(rest, "/*!"), strings.HasPrefix(rest, "/*M!"):
			return s.fail("some servers run what such a comment holds, and others do not: remove the comment or its marks")
		case strings.HasPrefix(rest, "/*"):
			comment, _, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				return s.fail("the comment is not closed: add */")
			}
			s.at += len(comment) + len("/**/")
		default:
			return nil
		}
	}
}

var (
	versionMark = regexp.MustCompile(`^/\*M?!\d*`)
	numberForm  = regexp.MustCompile(`^(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`)
	bytesForm   = regexp.MustCompile(`^(?:0x[[:xdigit:]]+|0b[01]+|[xX]'(?:[[:xdigit:]]{2})*'|[bB]'[01]+')`)
	signForm    = regexp.MustCompile(`^(?:<=>|<=|>=|<>|!=|==|&&|\|\||->>?|<<|>>|::|[[:punct:]])`)
)

// IsNumber reports whether text is one token of the kind Number, and nothing else.
func IsNumber(text string) bool { return text != "" && numberForm.FindString(text) == text }

// next returns the token that rest begins with, and its size.
func (s *scanner) next(rest string) (Token, int, error) {
	word := rest[:len(rest)-len(strings.TrimLeftFunc(rest, isNameCharacter))]
	// A name may begin with digits, as 2fa does, so a literal must take up the whole word.
	if form := bytesForm.FindString(rest); form != "" && len(form) >= len(word) {
		return bytesLiteral(form), len(form), nil
	}
	if form := numberForm.FindString(rest); form != "" && len(form) >= len(word) && !s.followsName(rest) {
		return Token{Kind: Number, Text: form}, len(form), nil
	}
	switch {
	case strings.EqualFold(word, "x") && strings.HasPrefix(rest[1:], "'"):
		return Token{}, 0, s.fail("X'...' needs pairs of hexadecimal digits, as in X'0A'")
	case word != "":
		return Token{Kind: Word, Text: word}, len(word), nil
	case rest[0] == '\'', rest[0] == '"', rest[0] == '`':
		return s.quoted(rest)
	}
	if sign := signForm.FindString(rest); sign != "" {
		return Token{Kind: Sign, Text: sign}, len(sign), nil
	}
	r, _ := utf8.DecodeRuneInString(rest)
	return Token{}, 0, s.fail("%s", strayCharacter(r))
}

// followsName reports whether rest begins with the dot of a name such as users.2fa.
func (s *scanner) followsName(rest string) bool {
	last, size := utf8.DecodeLastRuneInString(s.text[:s.at])
	return rest[0] == '.' && size > 0 && (last == '`' || isNameCharacter(last))
}

// isNameCharacter leaves out the symbols and spaces beyond ASCII. MySQL takes them as part of a name, but they are nearly always slips.
func isNameCharacter(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// strayCharacter describes what word processors and web pages put in place of SQL's characters.
func strayCharacter(r rune) string {
	switch {
	case strings.ContainsRune("‘’‚‛“”„«»´′", r):
		return fmt.Sprintf("%c is a curly quote: type a straight one, ', in its place", r)
	case r == '\u00a0', r == '\u202f', r == '\u2007':
		return fmt.Sprintf("there is a no-break space (%U): type an ordinary space in its place", r)
	case unicode.IsSpace(r):
		return fmt.Sprintf("there is an unusual space (%U): type an ordinary space in its place", r)
	case !unicode.IsGraphic(r):
		return fmt.Sprintf("there is an invisible character (%U): remove it", r)
	case r == '−', unicode.Is(unicode.Dash, r):
		return fmt.Sprintf("%c (%U) is a dash: type a hyphen, -, in its place", r, r)
	case strings.ContainsRune("≠≤≥", r):
		return fmt.Sprintf("%c is not SQL: write <>, <= or >=", r)
	}
	return fmt.Sprintf("%c (%U) is not SQL: put text in single quotes, and such a column's name in backquotes", r, r)
}

// escapes gives what follows a backslash in a string. The backslash stays before % and _, for LIKE.
var escapes = map[byte]string{'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`}

func (s *scanner) quoted(rest string) (Token, int, error) {
	quote := rest[0]
	var text []byte
	for i := 1; i < len(rest); i++ {
		hasNext := i+1 < len(rest)
		switch b := rest[i]; {
		case b == '\\' && quote != '`' && hasNext:
			i++
			if meaning, ok := escapes[rest[i]]; ok {
				text = append(text, meaning...)
			} else {
				text = append(text, rest[i])
			}
		case b != quote:
			text = append(text, b)
		case hasNext && rest[i+1] == quote:
			text = append(text, quote)
			i++
		case quote != '`':
			return Token{Kind: String, Text: string(text)}, i + 1, nil
		case len(text) == 0:
			return Token{}, 0, s.fail("there is no name between the backquotes")
		default:
			return Token{Kind: Name, Text: string(text)}, i + 1, nil
		}
	}
	if strings.ContainsAny(rest, "‘’“”") {
		return Token{}, 0, s.fail("the %c is not closed, and a curly quote follows: type a straight one in its place", quote)
	}
	return Token{}, 0, s.fail("the %c is not closed: add the other. Within quotes, write a quote or a backslash twice", quote)
}

// bytesLiteral takes what bytesForm matches.
func bytesLiteral(form string) Token {
	digits := strings.TrimSuffix(form[2:], "'")
	if form[0] == 'b' || form[0] == 'B' || form[1] == 'b' {
		n, _ := new(big.Int).SetString(digits, 2)
		return Token{Kind: HexNumber, Text: string(n.FillBytes(make([]byte, (len(digits)+7)/8)))}
	}
	data, _ := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits)
	if form[0] == '0' {
		return Token{Kind: HexNumber, Text: string(data)}
	}
	return Token{Kind: HexString, Text: string(data)}
}
