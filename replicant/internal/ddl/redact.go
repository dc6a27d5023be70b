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

// secretFrom matches the first word after which a statement may give a password or its hash. Options
// and the bodies of routines and events can too, so this goes by text and not by the kind of statement.
var secretFrom = regexp.MustCompile(`(?i)\b(IDENTIFIED|SET\s+PASSWORD|FOREIGN\s+DATA|authentication_string|mysql\W+(user|global_priv|servers))\b|PASSWORD\s*\(`)

// PublicText returns any statement in UTF-8, without what may be a password.
func PublicText(e QueryEvent, parsed Statement, server Server) string {
	if parsed.Text != "" {
		return parsed.Text
	}
	s := newSession(server, e.Database)
	s.readStatusVars(e.StatusVars)
	text := redact(s, e.SQL)
	if at := secretFrom.FindStringIndex(text); at != nil {
		return text[:at[1]] + " <secret>"
	}
	return text
}
