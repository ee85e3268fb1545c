package function

import (
	"bytes"
	"strings"

	"github.com/spillway-db/spillway/internal/function/like"
	"github.com/spillway-db/spillway/internal/vector"
)

var _ = register("Text", likeFunctions)

func likeFunctions() []Def {
	const signature = "STRING, STRING, STRING? -> BOOLEAN"
	return []Def{
		{Name: "like", Aliases: named("like_escape", "like_var"), Overloads: one(onBind(signature, bindLike)),
			Help: "Whether a text fits a pattern, where % is any characters and _ is one."},
		{Name: "ilike", Aliases: named("ilike_escape"), Overloads: one(onBind(signature, bindCaseBlindLike)),
			Help: "LIKE without regard to case."},
	}
}

func likePatterns(env Env, fold func(string) string) compiler[*like.Pattern] {
	escape := ""
	if env.Pinot {
		escape = `\`
	}
	return from(func(texts []string) (*like.Pattern, error) {
		p, err := like.Compile(fold(texts[0]), fold(textOr(texts, 1, escape)))
		if err != nil {
			return nil, badValue("bad LIKE pattern %s: %v", quoted(texts[0]), err)
		}
		return p, nil
	}, 1, 2)
}

func bindLike(env Env, args []Arg, b *Bound) error {
	patterns := likePatterns(env, strings.Clone)
	if p, ok, _ := patterns.constant(args); ok {
		b.Nulls = StrictTotal
		return b.use(func(out *vector.Vector, args []*vector.Vector) error {
			texts, results := valuesOf[vector.View, bool](out, args)
			p.MatchAll(results, texts)
			return nil
		})
	}
	return patterns.bind(args, b, func(w *sink, r row, p *like.Pattern) error { return w.bool(p.Match(r.raw(0))) })
}

func bindCaseBlindLike(env Env, args []Arg, b *Bound) error {
	return likePatterns(env, strings.ToLower).bind(args, b, func(w *sink, r row, p *like.Pattern) error {
		s := r.raw(0)
		if !isASCII(s) {
			return w.bool(p.Match(bytes.ToLower(s)))
		}
		w.scratch = append(w.scratch[:0], s...)
		flipCase(w.scratch, s, 'A')
		return w.bool(p.Match(w.scratch))
	})
}
