package ddl

import (
	"regexp"
	"strings"
)

// credentials matches the ways in which FEDERATED and Spider tables keep a password in a comment.
var credentials = regexp.MustCompile(`(?i)://[^/\s]*:\S*@|\bpassword\s*\\?["']`)

// redact returns a statement in UTF-8 with the strings emptied that may hold a password. It
// works on tokens so that it holds for statements that the parser does not understand.
func redact(s *session, sql []byte) string {
	var out strings.Builder
	copied, secret := 0, false
	for p := newParser(s, sql); p.tok.kind != endToken; p.advance() {
		t := p.tok
		if t.kind == unendedToken || t.kind == stringToken && (secret || credentials.Match(sql[t.start:t.end])) {
			out.WriteString(s.decode(sql[copied:t.start]))
			out.WriteString("''")
			copied = t.end
		}
		secret = secret && p.is("=") || p.atName() && namesSecret(p.content())
	}
	out.WriteString(s.decode(sql[copied:]))
	return out.String()
}

func namesSecret(option []byte) bool {
	switch strings.ToUpper(string(option)) {
	case "CONNECTION", "PASSWORD", "REMOTE_PASSWORD", "OPTION_LIST":
		return true
	}
	return false
}
