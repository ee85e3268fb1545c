package function

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/lazy"
	"github.com/spillway-db/spillway/internal/types"
)

var _ = register("Text", formatFunctions)

func formatFunctions() []Def {
	return []Def{
		{Name: "format", Help: "A text with arguments in place of {}, {1} or {:>8.2f}.", Overloads: one(formatting(braceDirective, "{}"))},
		{Name: "printf", Help: "A text with arguments in place of %s, %d or %8.2f.", Overloads: one(formatting(percentDirective, "%"))},
	}
}

// directive is literal text, or how to write one argument.
type directive struct {
	literal          string
	arg              int // From 1, or 0 for a literal.
	flags, fill      string
	align, verb      string
	width, precision string
}

// Widths and precisions have at most four digits.
var (
	braceDirective   = lazy.Regexp(`^\{(?P<arg>\d{0,4})(?::(?:(?P<fill>[^{}])?(?P<align>[<>^]))?(?P<flags>[+ ]?#?0?)(?P<width>\d{0,4})(?P<comma>,?)(?P<precision>\.\d{1,4})?(?P<verb>[sdxXobeEfFgG]?))?\}`)
	percentDirective = lazy.Regexp(`^%(?P<flags>[-+ #0,]*)(?P<width>\d{0,4})(?P<precision>\.\d{0,4})?l{0,2}(?P<verb>[sdixXobceEfFgG])`)
)

func parseDirectives(format string, syntax *regexp.Regexp, markers string) (directives []directive, err error) {
	for rest, next := format, 1; rest != ""; {
		if at := strings.IndexAny(rest+markers[:1], markers); at > 0 {
			directives, rest = append(directives, directive{literal: rest[:at]}), rest[at:]
			continue
		}
		if len(rest) > 1 && rest[1] == rest[0] {
			directives, rest = append(directives, directive{literal: rest[:1]}), rest[2:]
			continue
		}
		match := syntax.FindStringSubmatch(rest)
		if match == nil {
			return nil, badValue("cannot read the format %s at %s", quoted(format), quoted(rest))
		}
		part := func(name string) string {
			if at := syntax.SubexpIndex(name); at >= 0 {
				return match[at]
			}
			return ""
		}
		d := directive{"", next, part("flags") + part("comma"), part("fill"), part("align"), part("verb"), part("width"), part("precision")}
		if place, err := strconv.Atoi(part("arg")); err == nil {
			d.arg = place + 1
		}
		if strings.Contains(d.flags, "-") {
			d.align = "<"
		} else if markers == "%" {
			d.align = ">"
		}
		directives, rest, next = append(directives, d), rest[len(match[0]):], next+1
	}
	return directives, nil
}

func formatting(syntax lazy.Pattern, markers string) Overload {
	formats := from(func(texts []string) ([]directive, error) { return parseDirectives(texts[0], syntax(), markers) }, 0)
	return onBind("STRING, ANY?... -> STRING", func(_ Env, args []Arg, b *Bound) error {
		for k, t := range b.Args {
			switch {
			case t.IsInteger():
				b.Args[k] = types.Long
			case t.IsNumeric():
				b.Args[k] = types.Double
			default:
				b.Args[k] = types.String
			}
		}
		return formats.bind(args, b, func(w *sink, r row, directives []directive) error {
			for _, d := range directives {
				if d.arg == 0 {
					w.writeString(d.literal)
				} else if !r.has(d.arg) {
					return badValue("the format %s needs more than %d arguments", quoted(r.raw(0)), len(r.args)-1)
				} else if err := d.write(w, r.typeOf(d.arg), r.raw(d.arg)); err != nil {
					return err
				}
			}
			return nil
		})
	}).failing()
}

func (d directive) text(t types.Type, raw []byte) (string, error) {
	spec := "%" + strings.NewReplacer(",", "", "-", "", "0", "").Replace(d.flags) + d.precision
	switch {
	case t.Kind == types.KindString && (d.verb == "" || d.verb == "s"):
		return fmt.Sprintf("%"+d.precision+"s", raw), nil
	case t.Kind == types.KindString:
	case t.Kind == types.KindLong && strings.Contains("dis", d.verb):
		return fmt.Sprintf(spec+"d", types.Load[int64](raw)), nil
	case t.Kind == types.KindLong && strings.Contains("xXobc", d.verb):
		return fmt.Sprintf(spec+d.verb, types.Load[int64](raw)), nil
	case t.Kind == types.KindLong:
		x := float64(types.Load[int64](raw))
		return d.text(types.Double, types.RawOf(&x))
	case d.verb == "s" || d.verb == "" && d.precision == "":
		return string(types.AppendText(nil, t, raw)), nil
	case strings.Contains("eEfFgG", d.verb):
		if d.precision == "" {
			spec += ".6"
		}
		return fmt.Sprintf(spec+(d.verb + "g")[:1], types.Load[float64](raw)), nil
	}
	return "", badValue("cannot write %s by the letter %s of a format", shown(t, raw), d.verb)
}

func (d directive) write(w *sink, t types.Type, raw []byte) error {
	text, err := d.text(t, raw)
	signs := len(text) - len(strings.TrimLeft(text, "+- "))
	if t.IsNumeric() && strings.Contains(d.flags, ",") {
		for at := len(text) - len(strings.TrimLeft(text[signs:], "0123456789")) - 3; at > signs; at -= 3 {
			text = text[:at] + "," + text[at:]
		}
	}
	width, _ := strconv.Atoi(d.width)
	missing, fill := int64(width-charCount(asBytes(text))), oneSpace
	if d.fill != "" {
		fill = asBytes(d.fill)
	}
	before := missing
	switch {
	case d.align == "<" || d.align == "" && !t.IsNumeric():
		before = 0
	case d.align == "^":
		before /= 2
	case t.IsNumeric() && strings.Contains(d.flags, "0"):
		w.writeString(text[:signs])
		text, fill = text[signs:], []byte{'0'}
	}
	w.repeat(fill, before)
	w.writeString(text)
	w.repeat(fill, missing-before)
	return err
}
