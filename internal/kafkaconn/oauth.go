package kafkaconn

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
)

func (s SASL) validateOAuth() error {
	if (s.Token == "") == (s.TokenURL == "") {
		return errors.New("OAUTHBEARER takes one of kafka.sasl.token and kafka.sasl.token_url")
	}
	if s.Token != "" || strings.HasPrefix(s.TokenURL, "file:") {
		return nil
	}
	if u, err := url.Parse(s.TokenURL); err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil {
		return errors.New("kafka.sasl.token_url must be https://host/path without a user, or file:PATH")
	}
	if s.ClientID == "" || s.ClientSecret == "" {
		return errors.New("kafka.sasl.token_url needs kafka.sasl.client_id and kafka.sasl.client_secret")
	}
	return nil
}

// tokenSource gives each login a bearer token. It is safe for concurrent use.
type tokenSource struct {
	settings SASL
}

func (t *tokenSource) token(context.Context) (string, error) {
	if t.settings.Token != "" {
		return strings.TrimSpace(t.settings.Token), nil
	}
	return readToken(strings.TrimPrefix(strings.TrimPrefix(t.settings.TokenURL, "file:"), "//"))
}

func readToken(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("kafka.sasl.token_url: %w", err)
	}
	token := strings.TrimSpace(string(content))
	if token == "" {
		return "", fmt.Errorf("kafka.sasl.token_url: %s is empty", path)
	}
	return token, nil
}
