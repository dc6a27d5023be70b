//go:build apps

package apps

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// fields are the parameters of a request to MediaWiki's API. The one named "file" is sent as a file.
type fields map[string]string

// wikiClient is one visitor of a wiki, with their cookies.
type wikiClient struct {
	server *url.URL
	http   http.Client
}

func newWikiClient(server *url.URL, cookies ...*http.Cookie) *wikiClient {
	jar, _ := cookiejar.New(nil) // it never fails
	jar.SetCookies(server, cookies)
	return &wikiClient{server: server, http: http.Client{Jar: jar, Timeout: rig.Patience}}
}

func (c *wikiClient) cookies() []*http.Cookie { return c.http.Jar.Cookies(c.server) }

// get returns a page as a browser gets it.
func (c *wikiClient) get(query string) ([]byte, error) {
	return bodyOf(c.http.Get(c.server.String() + "/index.php?" + query))
}

// call returns the API's answer as JSON. A refusal is an error.
func (c *wikiClient) call(action string, parameters fields) ([]byte, error) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, value := range parameters {
		if err := addField(form, name, value); err != nil {
			return nil, err
		}
	}
	if err := form.Close(); err != nil {
		return nil, err
	}
	address := c.server.String() + "/api.php?format=json&formatversion=2&action=" + action
	text, err := bodyOf(c.http.Post(address, form.FormDataContentType(), &body))
	if err != nil {
		return nil, err
	}
	var outcome struct{ Error, Warnings json.RawMessage }
	if json.Unmarshal(text, &outcome) != nil || outcome.Error != nil || outcome.Warnings != nil {
		return nil, fmt.Errorf("%s: %.1500s", action, text)
	}
	return text, nil
}

// query is call for the action "query", with parameters as in a URL.
func (c *wikiClient) query(parameters string) ([]byte, error) {
	parsed := fields{}
	for pair := range strings.SplitSeq(parameters, "&") {
		name, value, _ := strings.Cut(pair, "=")
		parsed[name] = value
	}
	return c.call("query", parsed)
}

func addField(form *multipart.Writer, name, value string) error {
	if name != "file" {
		return form.WriteField(name, value)
	}
	file, err := form.CreateFormFile(name, "upload")
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, value)
	return err
}

func bodyOf(response *http.Response, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %.1500s", response.Status, body)
	}
	return body, err
}

// change is call for an action that writes, and so needs a token.
func (c *wikiClient) change(action string, parameters fields) ([]byte, error) {
	kind, field := "csrf", "token"
	switch action {
	case "watch", "userrights", "rollback":
		kind = action
	case "createaccount":
		kind, field = action, "createtoken"
	case "clientlogin":
		kind, field = "login", "logintoken"
	}
	text, err := c.query("meta=tokens&type=" + kind)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Query struct{ Tokens map[string]string }
	}
	if err := json.Unmarshal(text, &reply); err != nil {
		return nil, err
	}
	signed := fields{field: reply.Query.Tokens[kind+"token"]}
	maps.Copy(signed, parameters)
	return c.call(action, signed)
}

func (c *wikiClient) logIn(user string) ([]byte, error) {
	text, err := c.change("clientlogin", fields{"username": user, "password": wikiPassword, "loginreturnurl": wikiAddress})
	if err == nil && !bytes.Contains(text, []byte(`"status":"PASS"`)) {
		return nil, errors.New(string(text))
	}
	return text, err
}

// request is an action that writes.
type request struct {
	action string
	fields fields
}

// changeAll makes requests until one fails, and returns their answers as a JSON array.
func (c *wikiClient) changeAll(requests ...request) ([]byte, error) {
	var answers []json.RawMessage
	for _, r := range requests {
		text, err := c.change(r.action, r.fields)
		if err != nil {
			return nil, err
		}
		answers = append(answers, text)
	}
	// MediaWiki writes on after it has answered. PHP's server takes the next request only once that has ended.
	if _, err := c.query("meta=siteinfo"); err != nil {
		return nil, err
	}
	return json.Marshal(answers)
}
