package config

// S3 says how to reach s3:// paths. What is empty falls back on the AWS_*
// environment variables, and then on AWS's shared files.
type S3 struct {
	Endpoint, Region                   string
	AccessKey, SecretKey, SessionToken string
	PathStyle                          *bool // Nil is true for every endpoint but AWS's and Google's.
	NoTLS                              bool  // An endpoint's own scheme outranks it.
}

func init() {
	for key, field := range map[string]func(*S3) *string{
		"endpoint":      func(s *S3) *string { return &s.Endpoint },
		"region":        func(s *S3) *string { return &s.Region },
		"access.key":    func(s *S3) *string { return &s.AccessKey },
		"secret.key":    func(s *S3) *string { return &s.SecretKey },
		"session.token": func(s *S3) *string { return &s.SessionToken },
	} {
		settings["spillway.s3."+key] = func(c *Config, text string) error { *field(&c.S3) = text; return nil }
	}
	settings["spillway.s3.path.style"] = func(c *Config, text string) error {
		on, err := ParseBool(text)
		c.S3.PathStyle = &on
		return err
	}
	settings["spillway.s3.tls"] = func(c *Config, text string) error {
		on, err := ParseBool(text)
		c.S3.NoTLS = !on
		return err
	}
}
