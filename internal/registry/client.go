package registry

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/replicant-cdc/replicant/internal/format/connect"
)

// Client is a registry's API with our errors. Any goroutine may use it.
type Client struct {
	api     *sr.Client
	address string
	secrets *strings.Replacer
}

func (c *Client) register(ctx context.Context, subject string, schema sr.Schema) (int, error) {
	id, err := c.api.RegisterSchema(ctx, subject, schema, -1, -1)
	if err == nil && id == 0 {
		err = errNoSchema
	}
	return id, c.explain(err, "register a schema under subject %q", subject)
}

func (c *Client) lookUp(ctx context.Context, subject string, schema sr.Schema) (int, error) {
	found, err := c.api.LookupSchema(ctx, subject, schema)
	if err == nil && found.ID == 0 {
		err = errNoSchema
	}
	return found.ID, c.explain(err, "find the schema under subject %q", subject)
}

func (c *Client) version(ctx context.Context, subject string, version Version) (sr.SubjectSchema, error) {
	found, err := c.api.SchemaByVersion(ctx, subject, int(version))
	if err == nil && (found.ID == 0 || found.Schema.Schema == "") {
		err = errNoSchema
	}
	return found, c.explain(err, "read version %s of subject %q", version, subject)
}

func (c *Client) byID(ctx context.Context, id int) (sr.Schema, error) {
	schema, err := c.api.SchemaByID(ctx, id)
	if err == nil && schema.Schema == "" {
		err = errNoSchema
	}
	return schema, c.explain(err, "read schema %d", id)
}

func (c *Client) byGUID(ctx context.Context, guid string) (sr.Schema, error) {
	found, err := c.api.SchemaByGUID(ctx, guid)
	if err == nil && found.Schema.Schema == "" {
		err = errNoSchema
	}
	return found.Schema, c.explain(err, "read schema %s", guid)
}

// compatible returns nil if registering would succeed, as far as the registry will say beforehand.
func (c *Client) compatible(ctx context.Context, subject string, schema sr.Schema) error {
	// A schema that the subject already has is accepted again, whatever came after it.
	if _, err := c.lookUp(ctx, subject, schema); !hasCode(err, sr.ErrSchemaNotFound) {
		if hasCode(err, sr.ErrSubjectNotFound) {
			return nil
		}
		return err
	}
	const allVersions = -2 // as many as the subject's level asks for
	ctx = sr.WithParams(ctx, sr.Verbose)
	verdict, err := c.api.CheckCompatibility(ctx, subject, allVersions, schema)
	err = c.explain(err, "test a schema against subject %q", subject)
	if hasStatus(err, http.StatusNotFound) || hasStatus(err, http.StatusMethodNotAllowed) { // an older registry
		verdict, err = c.api.CheckCompatibility(ctx, subject, int(Latest), schema)
		err = c.explain(err, "test a schema against subject %q", subject)
	}
	if err != nil || verdict.Is {
		return err
	}
	return fmt.Errorf("%w with subject %q: %s; %s", connect.ErrIncompatible, subject, c.quote(strings.Join(verdict.Messages, "; ")), adviceForIncompatible)
}
