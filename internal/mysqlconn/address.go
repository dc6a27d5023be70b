// Package mysqlconn connects to MySQL. go-mysql does the handshake,
// authentication and plain queries; the two bulk streams, the binlog and the
// rows of a copy, are read here in place, without a copy or a lock per packet.
package mysqlconn

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// Address is a parsed mysql:// URL.
type Address struct {
	User, Password string
	// Hosts are host:port pairs or socket paths, in order of preference.
	Hosts    []string
	Database string
	tls      tlsSettings
}

const urlForm = "mysql://user:password@host:3306/database"

// ParseURL reads mysql://user:password@host[:port][,host2...][/database][?options].
// Its errors never quote the password.
func ParseURL(text string) (Address, error) {
	rest, ok := strings.CutPrefix(text, "mysql://")
	if !ok {
		return Address{}, errors.New("the source URL must look like " + urlForm)
	}
	// The last @ ends the credentials, so a password may hold @ : / ? or # unescaped.
	at := strings.LastIndexByte(rest, '@')
	if at <= 0 {
		return Address{}, errors.New("the source URL names no user: write " + urlForm)
	}
	user, password, _ := strings.Cut(rest[:at], ":")
	a := Address{User: unescape(user), Password: unescape(password)}
	location, query, _ := strings.Cut(rest[at+1:], "?")
	hosts, database, _ := strings.Cut(location, "/")
	a.Database = unescape(database)
	socket, err := a.readOptions(query)
	if err != nil {
		return Address{}, err
	}
	if socket != "" {
		a.Hosts = []string{socket}
		return a, nil
	}
	for host := range strings.SplitSeq(hosts, ",") {
		if host, err = withPort(host); err != nil {
			return Address{}, err
		}
		a.Hosts = append(a.Hosts, host)
	}
	return a, nil
}

// unescape leaves text that is not valid percent-encoding as it is.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func withPort(host string) (string, error) {
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		name, port = strings.Trim(host, "[]"), "3306"
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || name == "" {
		return "", fmt.Errorf("%q in the source URL is not a host and port: write %s", host, urlForm)
	}
	return net.JoinHostPort(name, port), nil
}

func (a *Address) readOptions(query string) (socket string, err error) {
	options, err := url.ParseQuery(query)
	if err != nil {
		return "", fmt.Errorf("the options of the source URL: %w", err)
	}
	for name := range options {
		switch value := options.Get(name); name {
		case "socket":
			socket = value
		case "ssl-mode":
			a.tls.mode = tlsMode(strings.ReplaceAll(strings.ToLower(value), "-", "_"))
		case "ssl-ca":
			a.tls.ca = value
		case "ssl-cert":
			a.tls.cert = value
		case "ssl-key":
			a.tls.key = value
		default:
			return "", fmt.Errorf("the source URL has no option %q: use ssl-mode, ssl-ca, ssl-cert, ssl-key or socket", name)
		}
	}
	return socket, a.tls.validate()
}
