import pytest

from oracle_hook.commands.resolve import Resolver, StepContext
from oracle_hook.folder import Folder
from oracle_hook.languages.project import DATABASE_CAUTION, END_TO_END

GEMFILE = {"Gemfile": "gem 'rake'\n"}
SPEC = {"spec/cart_spec.rb": ""}
MINITEST = {**GEMFILE, "test/cart_test.rb": ""}
RAILS = {**MINITEST, "bin/rails": "", "config/application.rb": ""}
PHPUNIT = {"composer.json": {"require-dev": {"phpunit/phpunit": "^11"}}, "phpunit.xml.dist": "<phpunit/>"}
LARAVEL = {"composer.json": {"require-dev": {"nunomaduro/collision": "^8"}}, "phpunit.xml": "", "artisan": ""}
SQLITE = '<env name="DB_CONNECTION" value="sqlite"/>'


@pytest.fixture(autouse=True)
def programs(only_programs):
    only_programs("ruby", "bundle", "rspec", "php", "npm", "make")


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({**GEMFILE, **SPEC}, "bundle exec rspec"),
        ({".rspec": "", **SPEC}, "rspec"),
        ({**GEMFILE, **SPEC, "Makefile": "test:\n\tbundle exec rspec\n"}, "bundle exec rspec"),
        ({**MINITEST, "Rakefile": "File.write('ran', '')\nRake::TestTask.new do |t|\nend\n"}, "bundle exec rake test"),
        ({**MINITEST, "Rakefile": "Minitest::TestTask.create(:unit)\n"}, "bundle exec rake unit"),
        (
            {**MINITEST, "Rakefile": "# Rake::TestTask.new\n"},
            """bundle exec ruby -Ilib -Itest -e 'Dir["./test/**/*_test.rb"].sort.each { |file| require file }'""",
        ),
        (RAILS, "bin/rails test"),
        (
            {**RAILS, "config/database.yml": "development:\n  adapter: mysql2\ntest:\n  adapter: sqlite3"},
            "bin/rails test",
        ),
        (PHPUNIT, "vendor/bin/phpunit"),
        ({"composer.json": PHPUNIT["composer.json"], "tests/CartTest.php": ""}, "vendor/bin/phpunit tests"),
        ({**PHPUNIT, "composer.json": {"require-dev": {"pestphp/pest": "^3"}}}, "vendor/bin/pest"),
        ({**LARAVEL, "phpunit.xml": SQLITE, ".env": "DB_CONNECTION=mysql\n"}, "php artisan test"),
    ],
)
def test_the_suite_is_run_as_its_users_run_it(layout, files, command):
    assert layout.add(files).commands() == {"tests": command}
    assert not (layout.root / "ran").exists()


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({**RAILS, "config/database.yml": "a: &a\n  adapter: postgresql\ntest:\n  <<: *a\n"}, DATABASE_CAUTION),
        ({**LARAVEL, "phpunit.xml": f"<!-- {SQLITE} -->", ".env.example": "DB_CONNECTION=mysql\r\n"}, DATABASE_CAUTION),
        ({**MINITEST, "test/integration/docker-compose.yml": ""}, "it seems to start containers"),
        ({"phpunit.xml": ""}, "phpunit is not installed"),
    ],
)
def test_a_suite_that_is_unsafe_or_cannot_start_is_left_out(layout, files, why):
    assert (layout.add(files).commands(), layout.left_out()) == ({}, {"tests": why})


def test_specs_in_a_browser_are_set_apart(layout):
    layout.add({"Gemfile": "gem 'selenium-webdriver'\n", **SPEC, "spec/system/buy_spec.rb": ""})
    assert [*layout.commands().values()] == ["bundle exec rspec --exclude-pattern 'spec/system/**/*_spec.rb'"]
    assert [*layout.left_out().values()] == [END_TO_END]


def test_linters_only_read_and_take_the_arguments_of_their_scripts(layout):
    manifest = {
        "require-dev": {"laravel/pint": "1", "squizlabs/php_codesniffer": "3", "phpstan/phpstan": "2"},
        "scripts": {"format": "pint", "sniff": "phpcs -n src", "accept": "phpstan --generate-baseline"},
    }
    layout.add({"composer.json": manifest, "phpcs.xml": "", "phpstan.neon": ""})
    layout.add({"Gemfile": "gem 'rubocop-rails'\n", ".rubocop.yml": ""})
    assert sorted(layout.commands().values()) == [
        "bundle exec rubocop",
        "vendor/bin/phpcs -n src",
        "vendor/bin/phpstan analyse",
        "vendor/bin/pint --test",
    ]


def ci(*commands):
    steps = "".join(f"      - run: {command}\n" for command in commands)
    return {".github/workflows/ci.yml": f"on: push\njobs:\n  main:\n    runs-on: ubuntu-latest\n    steps:\n{steps}"}


def on(layout):
    return sorted(command.removeprefix("bundle exec ") for command in layout.commands().values())


STOCK = "RSpec::Core::RakeTask.new\nRuboCop::RakeTask.new\n"


@pytest.mark.parametrize(
    ("rakefile", "command", "commands"),
    [
        (f"{STOCK}task default: %i[\n  spec\n  rubocop\n]", "rake", ["rake rubocop", "rake spec"]),
        (f"{STOCK}task :default => [:spec,\n  'rubocop'] # all", "rake", ["rake rubocop", "rake spec"]),
        (f"{STOCK}task(:ci) do\n  Rake::Task['rubocop'].invoke\nend", "rake ci", ["rake rubocop", "rspec"]),
        ("Reek::Rake::Task.new", "rake reek", ["rake reek", "rspec"]),
        ("require 'standard/rake'\ntask default: %w[spec standard]", "rake", ["rake spec", "rake standard"]),
        ("RSpec::Core::RakeTask.new(:fast) { |t| t.pattern = 'spec/a/**' }", "rake fast", ["rake fast"]),
        ("Rake::TestTask.new('units')", "rake units", ["rake units"]),
        ("namespace :a do\n  task :b do\n    sh 'steep check'\n  end\nend", "rake a:b", ["rake a:b", "rspec"]),
        ("RuboCop::RakeTask.new(:style) do |t|\n  t.options = ['-A']\nend", "rake style", ["rspec", "rubocop"]),
        ("task :all do\n  sh 'rspec'\n  sh 'git', 'push'\nend", "rake all", ["rspec"]),
        ("task :all do\n  File.write('a', '')\n  sh 'bundle exec reek'\nend", "rake all", ["reek", "rspec"]),
        (f"{STOCK}Rake::ExtensionTask.new", "rake spec", ["rake compile && bundle exec rake spec"]),
        ("task a: :b\ntask b: :a", "rake a", ["rspec"]),
        ("Rails.application.load_tasks", "rake", ["rake spec"]),
    ],
)
def test_a_rakefile_is_read_as_text(layout, rakefile, command, commands):
    layout.add({**GEMFILE, **SPEC, "spec/rails_helper.rb": "", "Rakefile": rakefile, **ci(f"bundle exec {command}")})
    assert on(layout) == commands


def test_rake_stays_the_runner_of_its_usual_test_tasks(layout):
    layout.add({**GEMFILE, "Rakefile": f"{STOCK}task test: [:spec, :rubocop]"})
    resolver = Resolver(Folder(layout.root))
    resolver.follow("bundle exec rake spec; rake test", StepContext())
    assert [" ".join(step.words) for step in resolver.steps] == ["bundle exec rake spec", "rake test"]


def codeception(**suites):
    files = {"composer.json": {"require-dev": {"codeception/codeception": "5"}}, "codeception.yml": ""}
    for name, module in suites.items():
        files |= {f"tests/{name}.suite.yml": f"modules:\n  enabled: [{module}]", f"tests/{name}/ATest.php": ""}
    return files


FEATURES = {**GEMFILE, "Rakefile": "Cucumber::Rake::Task.new(:features)", **ci("bundle exec rake features")}
GRUMPHP = {**PHPUNIT, **ci("php vendor/bin/grumphp run --testsuite=ci")}
TASKS = "grumphp:\n  tasks: {phpunit: ~, psalm: ~, shell: ~}\n  testsuites: {ci: {tasks: [phpunit, %s]}}\n"


@pytest.mark.parametrize(
    ("files", "commands", "cautions"),
    [
        ({"Gemfile": "gem 'minitest'", **SPEC, "Rakefile": "Rake::TestTask.new"}, ["rake test"], []),
        ({**RAILS, "config/database.yml.tmpl": "test:\n  adapter: mysql2"}, [], [DATABASE_CAUTION]),
        (
            {
                **RAILS,
                "config/database.yml.a": "a:\n  adapter: mysql2",
                "config/database.yml.b": "a:\n  adapter: sqlite3",
            },
            ["bin/rails test"],
            [],
        ),
        ({**FEATURES, "features/support/env.rb": "require 'aruba/cucumber'"}, ["rake features"], []),
        ({**FEATURES, "features/support/env.rb": "require 'selenium-webdriver'"}, [], [END_TO_END]),
        ({**FEATURES, "features/support/env.rb": "`docker compose up`"}, [], ["it seems to start containers"]),
        (codeception(unit="Asserts"), ["vendor/bin/codecept run"], []),
        (codeception(unit="Asserts", web="WebDriver"), ["vendor/bin/codecept run unit"], [END_TO_END]),
        ({**codeception(unit="Asserts", api="Db"), **ci("vendor/bin/codecept run api")}, [], [DATABASE_CAUTION]),
        (
            {"composer.json": {"require-dev": {"phpspec/phpspec": "7"}}, "spec/ASpec.php": ""},
            ["vendor/bin/phpspec run"],
            [],
        ),
        ({"composer.json": {}, "behat.yml": "default: {}", **ci("vendor/bin/behat")}, ["vendor/bin/behat"], []),
        ({"composer.json": {}, "behat.yml": "selenium2: ~", **ci("vendor/bin/behat")}, [], [END_TO_END]),
        ({**PHPUNIT, "settings/phpunit.xml": "", "settings/psalm.xml": ""}, ["vendor/bin/phpunit"], []),
        ({**GRUMPHP, "grumphp.yml.dist": TASKS % "psalm"}, ["php vendor/bin/grumphp run --testsuite=ci"], []),
        ({**GRUMPHP, "grumphp.yml": TASKS % "shell"}, ["vendor/bin/phpunit"], []),
        ({**GRUMPHP, "grumphp.yml": TASKS % "psalm" + "  fixer: {fix_by_default: true}"}, ["vendor/bin/phpunit"], []),
    ],
)
def test_other_runners_are_known_with_what_they_need(layout, files, commands, cautions):
    assert (on(layout.add(files)), [*layout.left_out().values()]) == (commands, cautions)


MEMORY = f'{SQLITE}<env name="DB_DATABASE" value=":memory:"/>'
EMPTYING = {**LARAVEL, "tests/Pest.php": "uses(RefreshDatabase::class);", ".env.example": "DB_CONNECTION=sqlite"}
ON_A_FILE = ci("DB_CONNECTION=sqlite DB_DATABASE=database/database.sqlite php artisan test")
IN_MEMORY = {"DB_CONNECTION": "sqlite", "DB_DATABASE": ":memory:"}


@pytest.mark.parametrize(
    ("files", "variables"),
    [
        ({}, []),
        ({"phpunit.xml": SQLITE}, []),
        ({"composer.json": {"scripts": {"test": "@php artisan test"}}}, []),
        ({"Makefile": "test:\n\tphp artisan test\n"}, []),
        ({"package.json": {"scripts": {"test": "php artisan test"}}}, []),
        (ON_A_FILE, []),
        ({"phpunit.xml": MEMORY}, [{}]),
        ({"phpunit.xml": MEMORY, **ON_A_FILE}, [IN_MEMORY]),
        ({"phpunit.xml": MEMORY, "ci.xml": "", **ci("vendor/bin/phpunit -c ci.xml --testsuite Unit")}, []),
        ({"phpunit.xml": MEMORY, "config/database.php": "'sqlite' => [\n'database' => 'a.sqlite',\n]"}, []),
        ({".env.testing": "DB_DATABASE=tests.sqlite"}, [{}]),
        ({".env.ci": "DB_CONNECTION=sqlite\nDB_DATABASE=:memory:", **ci("php artisan test")}, [IN_MEMORY]),
        ({".env": "DB_CONNECTION=mysql", **ci("DB_HOST=NO_DB vendor/bin/phpunit")}, [{"DB_HOST": "NO_DB"}]),
    ],
)
def test_laravels_tests_never_get_the_applications_database(layout, files, variables):
    assert [dict(check.env) for check in layout.add({**EMPTYING, **files}).checks().values()] == variables


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({".env": "DB_DRIVER=pdo_pgsql"}, DATABASE_CAUTION),
        ({"phpunit.xml": '<const name="API_URL" value="http://127.0.0.1/"/>'}, END_TO_END),
        ({"phpunit.xml": '<phpunit bootstrap="a.php"/>', "a.php": "getenv('WP_TESTS_DIR');"}, DATABASE_CAUTION),
    ],
)
def test_phpunits_settings_show_what_it_needs(layout, files, why):
    assert layout.add({**PHPUNIT, **files}).left_out() == {"tests": why}


def test_suites_of_one_kernel_take_turns(layout):
    commands = [f"vendor/bin/phpunit --testsuite {name}" for name in ("a", "b")]
    assert on(layout.add({**PHPUNIT, "bin/console": "", **ci(*commands)})) == [" && ".join(commands)]


def test_settings_among_the_tests_cover_the_package(layout):
    layout.add({"composer.json": {}, "tests/phpunit.xml": "", **ci("cd tests && ../vendor/bin/phpunit")})
    assert [list(check.paths) for check in layout.checks().values()] == [[]]


def test_the_steps_of_bin_ci_are_read(layout):
    steps = 'step "Style", "bundle exec rubocop -a"\nstep "Tests", "bin/rails test"\nstep "Seeds", "bin/rails db:seed"'
    assert on(layout.add({**RAILS, "config/ci.rb": steps, **ci("bin/ci")})) == ["bin/rails test", "rubocop"]


def test_a_task_that_is_named_after_its_linter(layout):
    rakefile = 'task :eslint => :environment do\n  system(yarn, "eslint", "-c", settings) || abort\nend'
    assert on(layout.add({**GEMFILE, "Rakefile": rakefile, **ci("bin/rails eslint")})) == ["rake eslint"]


@pytest.mark.parametrize(
    ("files", "command", "check"),
    [
        ({**RAILS, "test/system/a_test.rb": ""}, "bin/rails test:all", "bin/rails test"),
        ({**GEMFILE, **SPEC}, "bundle exec parallel_rspec spec", "parallel_rspec spec"),
        (PHPUNIT, "symfony php vendor/bin/phpunit", "php vendor/bin/phpunit"),
        ({"bin/console": ""}, "php bin/console lint:container", "php bin/console lint:container"),
    ],
)
def test_the_usual_commands_of_frameworks(layout, files, command, check):
    assert on(layout.add({**files, **ci(command)})) == [check]


@pytest.mark.parametrize("command", ["ruby -S bundle exec rspec -w", "$ruby -S bundle exec rspec -w SPEC_OPTS=$opts"])
def test_ruby_may_look_for_the_program(layout, command):
    assert on(layout.add({**GEMFILE, **SPEC, **ci(command)})) == ["rspec -w"]


def test_a_plugin_whose_tests_are_in_the_main_suite_has_no_check(layout):
    settings = "<testsuite><directory>plugins/*/tests</directory></testsuite>"
    layout.add({**PHPUNIT, "phpunit.xml": settings, "plugins/a/composer.json": {}, "plugins/a/tests/ATest.php": ""})
    assert ([*layout.checks()], layout.left_out()) == (["tests"], {})


@pytest.mark.parametrize(("program", "is_left_over"), [("psalm", False), ("bin/other", True)])
def test_a_script_may_name_a_tool_that_no_package_has(layout, program, is_left_over):
    scripts = {"scripts": {"lint": "vendor/bin/pint && vendor/bin/psalm"}}
    lock = {"packages": [{"name": "a/b", "bin": [program, "pint"]}]}
    layout.add({"composer.json": {}, "package.json": scripts, "composer.lock": lock})
    assert ("the project does not depend on it" in layout.left_out().values()) == is_left_over
