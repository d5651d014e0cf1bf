package testserver

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
)

// MariaDB starts a server that keeps its data under dir. Its database is test.
func MariaDB(ctx context.Context, dir string, settings ...string) (*Server, error) {
	s, err := newServer("mysql", dir)
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(s.Addr)
	usr := filepath.Dir(filepath.Dir(command("mariadbd").Path))
	common := []string{
		"mariadbd", "--no-defaults", "--basedir=" + usr, "--lc-messages-dir=" + usr + "/share/mysql", "--datadir=" + s.path("data"), "--tmpdir=" + s.Dir,
		"--innodb-buffer-pool-size=16M", "--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=2", "--debug-no-sync", "--innodb-use-native-aio=0",
	}
	s.command = append(append(common, "--bind-address="+host, "--port="+port, "--socket=", "--skip-name-resolve", "--init-file="+s.path("init.sql")), settings...)
	s.ready = "ready for connections"
	if err := s.write("init.sql", "CREATE DATABASE IF NOT EXISTS test;", "GRANT ALL ON *.* TO "+User+" IDENTIFIED BY '"+Password+"';"); err != nil {
		return nil, err
	}
	// This is the part of mariadb-install-db that a login needs, and takes a fraction of its time.
	tables, err := os.ReadFile(usr + "/share/mysql/mysql_system_tables.sql")
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(s.path("data"), 0o700); err != nil {
		return nil, err
	}
	install := command(append(common, "--bootstrap")...)
	install.Stdin = strings.NewReader("CREATE DATABASE mysql;\nUSE mysql;\n" + string(tables))
	if err := runToEnd(install); err != nil {
		return nil, err
	}
	return s, s.Start(ctx)
}
