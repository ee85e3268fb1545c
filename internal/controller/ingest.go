package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/lazy"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// Ingestion is a request, already checked, to add one file's rows to a table. It can be run once.
type Ingestion struct {
	*Report
	Table string
	Rows  int64 // How many were added.

	controller *Controller
	pipeline   *pipeline
	input      *input
	session    *session.Session
	label      string // The file's name for its user.
}

// NewIngestion checks all of a request that does not depend on its file.
func (c *Controller) NewIngestion(user *auth.User, name, batchConfig string) (*Ingestion, error) {
	table, s, config, err := c.described(user, auth.Create, name)
	if err != nil {
		return nil, err
	}
	if table.IsRealtime() {
		return nil, invalid("table %q is REALTIME, and only an OFFLINE table takes files", table.RawName())
	}
	// The session has no user, who would need to be allowed to read. Its files are still confined.
	g := &Ingestion{Report: newReport(), Table: table.Name, controller: c, session: session.Remote("controller", nil)}
	if g.input, err = parseBatchConfig(batchConfig, g.Report); err != nil {
		return nil, err
	}
	if g.pipeline, err = newPipeline(s, config); err != nil {
		return nil, err
	}
	return g, g.session.Set("dialect", "pinot")
}

// FromUpload saves content to disk, adds its rows, and removes it. An error in reading it is returned as it is.
func (g *Ingestion) FromUpload(ctx context.Context, name string, content io.Reader) error {
	dir, err := g.controller.tempDir("upload-")
	if err != nil {
		return fmt.Errorf("cannot save the upload: %w", err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "upload")
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("cannot save the upload: %w", err)
	}
	size, err := io.Copy(file, content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if size == 0 {
		return invalid("the uploaded file is empty")
	}
	g.session.Upload, g.label = path, cmp.Or(name, "the upload")
	return g.run(ctx, path)
}

// FromURI adds the rows of a file that SQL from the network may read.
func (g *Ingestion) FromURI(ctx context.Context, uri string) error {
	path := uri
	switch scheme, _, hasScheme := strings.Cut(uri, ":/"); {
	case uri == "":
		return invalid("sourceURIStr is missing")
	case scheme == "file":
		parsed, err := url.Parse(uri)
		if err != nil || parsed.Host != "" && parsed.Host != "localhost" || parsed.RawQuery+parsed.Fragment != "" {
			return invalid("sourceURIStr must be like file:///directory/name, not %.200q", uri)
		}
		path = parsed.Path
	case hasScheme && scheme != "s3" && len(scheme) > 1:
		return fault.New(fault.Unsupported, "sourceURIStr must be a path, or begin with file:// or s3://, not %.200q", uri)
	}
	g.label = path
	return g.run(ctx, path)
}

func (g *Ingestion) run(ctx context.Context, path string) error {
	g.input.path = path
	sample := &sql.Query{
		Body:  &sql.Select{Items: []sql.SelectItem{{Expr: new(sql.Star)}}, From: []sql.TableRef{g.input.table()}},
		Limit: &sql.Literal{Kind: sql.IntLit, Value: "0"},
	}
	r, err := g.execute(ctx, "DESCRIBE", sample)
	if err != nil {
		return err
	}
	if err := g.match(r.Columns); err != nil {
		return err
	}
	if r, err = g.execute(ctx, "INGEST", g.pipeline.insert(g.input)); err != nil {
		return err
	}
	g.Rows, g.Warnings = *r.Affected, append(g.Warnings, r.Warnings...)
	return nil
}

// readersAdvice is the end of an error that names options which only SQL can give a reader.
var readersAdvice = lazy.Regexp(`; (otherwise )?set [^;]*$`)

func (g *Ingestion) execute(ctx context.Context, verb string, tree sql.Statement) (*result.Result, error) {
	r := g.controller.broker.ExecuteTree(ctx, g.session, fmt.Sprintf("%s %.200q FOR %q", verb, g.label, g.Table), tree)
	r.Close()
	if r.Err() == nil {
		return r, nil
	}
	code, message := fault.CodeOf(r.Err()), r.Err().Error()
	if code == fault.Execution && strings.Contains(message, g.input.path) {
		code = fault.Runtime
		advice := ""
		if g.input.format == "csv" {
			advice = "; check " + readerPrefix + "delimiter, quoteCharacter and escapeCharacter"
		}
		message = readersAdvice().ReplaceAllLiteralString(message, advice)
	}
	if code == fault.Runtime {
		code = fault.Validation // The file is to blame.
	}
	return nil, fault.New(code, "%s; nothing was added", strings.ReplaceAll(message, g.input.path, g.label))
}

// match notes a file's fields, and says how they differ from those that the table takes.
func (g *Ingestion) match(fields []types.Field) error {
	in, inputs, wanted := g.input, g.pipeline.inputs(), map[string]bool{}
	for _, name := range inputs {
		wanted[fold(name)] = true
	}
	var unused, missing []string
	in.fields = map[string]string{}
	for _, f := range fields {
		if in.fields[fold(f.Name)] = f.Name; !wanted[fold(f.Name)] {
			unused = append(unused, f.Name)
		}
	}
	fills := len(g.pipeline.transforms) > 0 || slices.ContainsFunc(g.pipeline.schema.fields, func(f field) bool { return in.has(f.Name) })
	if len(unused) == len(fields) || !fills {
		return invalid("%s has none of the columns of table %q; read as %s, it has %s. Check inputFormat, and for CSV %sdelimiter and %[5]sheader",
			g.label, g.Table, in.format, listed(unused), readerPrefix)
	}
	for _, name := range inputs {
		if !in.has(name) && g.pipeline.transforms[fold(name)] == nil {
			missing = append(missing, name)
		}
	}
	if len(unused) > 0 {
		g.warn("the table has no column for these fields, which were left out: %s", listed(unused))
	}
	if len(missing) > 0 && in.format == "json" {
		g.warn("the file's first records lack these fields: %s", listed(missing))
	} else if len(missing) > 0 {
		g.warn("the file lacks these fields: %s", listed(missing))
	}
	if in.format == "json" {
		in.wantKeys(inputs)
	}
	return nil
}

func listed(names []string) string {
	const shown = 20
	if len(names) > shown {
		return fmt.Sprintf("%.100q and %d more", names[:shown], len(names)-shown)
	}
	return fmt.Sprintf("%.100q", names)
}
