package emit

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/internal/format/connect"
	"github.com/replicant-cdc/replicant/internal/format/transform"
)

// transformSettings has what each type of transform takes, beside its type and its conditions.
var transformSettings = map[string]string{
	"route":         "regex replacement",
	"logical_table": "regex replacement unique_keys key_field key_regex key_replacement schema_name_adjustment",
	"unwrap":        "deletes add_fields add_headers field_prefix header_prefix route_by_field null_as_default",
	"outbox": "regex replacement route_by_field key_field id_field payload_field timestamp_field schema_version_field " +
		"placements expand_json keep_json_nulls tombstone_on_empty on_update",
}

func (t Transform) compile(logger *slog.Logger) (step transform.Step, err error) {
	switch t.Type {
	case "route":
		var topic *transform.Rewrite
		topic, err = t.rewrite()
		step = &transform.Route{Topic: topic}
	case "logical_table":
		step, err = t.logicalTable()
	case "unwrap":
		step, err = t.unwrap()
	case "outbox":
		step, err = t.outbox(logger)
	default:
		return nil, errors.New(`the type must be "unwrap", "route", "logical_table" or "outbox"`)
	}
	problems := []error{err}
	for _, name := range settingsIn(reflect.ValueOf(t), "") {
		if !slices.Contains(strings.Fields("type if_topic unless_topic "+transformSettings[t.Type]), name) {
			problems = append(problems, fmt.Errorf("%s belongs to another type of transform", name))
		}
	}
	for i, condition := range []string{t.IfTopic, t.UnlessTopic} {
		if condition != "" {
			topics, err := transform.Whole(condition)
			step, problems = &transform.Conditional{Step: step, Topics: topics, Matches: i == 0}, append(problems, err)
		}
	}
	return step, errors.Join(problems...)
}

func (t Transform) rewrite() (*transform.Rewrite, error) {
	if t.Regex == "" || t.Replacement == "" {
		return nil, errors.New("it needs a regex and a replacement")
	}
	return transform.NewRewrite(t.Regex, t.Replacement)
}

func (t Transform) logicalTable() (transform.Step, error) {
	topic, err := t.rewrite()
	step := &transform.LogicalTable{Topic: topic, Names: connect.Adjustment(t.SchemaNameAdjustment)}
	if isOn(t.UniqueKeys) {
		step.KeyField = cmp.Or(t.KeyField, "__dbz__physicalTableIdentifier")
	}
	var shardErr error
	if t.KeyRegex != "" && t.KeyReplacement == "" {
		shardErr = errors.New("key_regex needs a key_replacement")
	} else if t.KeyRegex != "" {
		step.Shard, shardErr = transform.NewRewrite(t.KeyRegex, t.KeyReplacement)
	}
	return step, errors.Join(err, shardErr, checkMode("schema_name_adjustment", t.SchemaNameAdjustment))
}

func (t Transform) unwrap() (transform.Step, error) {
	problems := []error{oneOf("deletes", t.Deletes, "tombstone", "drop", "rewrite", "rewrite-with-tombstone", "delete-to-tombstone")}
	references := func(texts []string, prefix *string) (parsed []transform.Reference) {
		for _, text := range texts {
			reference, err := transform.ParseReference(text, *cmp.Or(prefix, new("__")))
			parsed, problems = append(parsed, reference), append(problems, err)
		}
		return parsed
	}
	step := &transform.Unwrap{
		Deletes: cmp.Or(t.Deletes, "tombstone"), RouteByField: t.RouteByField, NullAsDefault: t.NullAsDefault,
		Fields: references(t.AddFields, t.FieldPrefix), Headers: references(t.AddHeaders, t.HeaderPrefix),
	}
	return step, errors.Join(problems...)
}

func (t Transform) outbox(logger *slog.Logger) (transform.Step, error) {
	topic, err := transform.NewRewrite(cmp.Or(t.Regex, "(?<routedByValue>.*)"), cmp.Or(t.Replacement, "outbox.event.${routedByValue}"))
	step := &transform.Outbox{
		ID: cmp.Or(t.IDField, "id"), Key: cmp.Or(t.KeyField, "aggregateid"), Payload: cmp.Or(t.PayloadField, "payload"),
		RouteBy: cmp.Or(t.RouteByField, "aggregatetype"), Timestamp: t.TimestampField, SchemaVersion: t.SchemaVersionField, Topic: topic,
		ExpandJSON: t.ExpandJSON, KeepJSONNulls: t.KeepJSONNulls, TombstoneOnEmpty: t.TombstoneOnEmpty, OnUpdate: t.OnUpdate, Logger: logger,
	}
	problems := []error{err, oneOf("on_update", t.OnUpdate, "warn", "error", "fatal")}
	for _, text := range t.Placements {
		placement, err := transform.ParsePlacement(text)
		step.Placements, problems = append(step.Placements, placement), append(problems, err)
	}
	return step, errors.Join(problems...)
}
