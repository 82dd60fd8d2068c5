"""People who sign in through OpenID Connect: the name that each has in the records, and their other names."""

from collections.abc import Iterable, Mapping

from likewise.access.people import MAX_NAME, ROLES, Caller, Person, Role, check_name, folded
from likewise.base.errors import Forbidden, NotFound
from likewise.base.settings import Settings
from likewise.base.values import digest
from likewise.infra.app_context import AppContext
from likewise.infra.postgres.database import Tx
from likewise.threads import audit

Claims = Mapping[str, object]

_SUFFIX_DIGITS = 12
# Entra ID puts the address in `upn`, and the access tokens of Okta have it in `sub`.
_NAME_CLAIMS = ("email", "preferred_username", "upn", "sub")


# Every folded name of the person who has the folded name `%(folded)s`.
NAMES_OF_PERSON = (
    "SELECT folded FROM identity_names WHERE person IN (SELECT person FROM identity_names WHERE folded = %(folded)s)"
)


def person_called(tx: Tx, name: str) -> Person:
    rows = tx.execute(NAMES_OF_PERSON, {"folded": folded(name)})
    return Person(name, frozenset(row["folded"] for row in rows))


def caller_for(ctx: AppContext, claims: Claims) -> Caller:
    """`claims` are the provider's, and have been verified."""
    roles = roles_for(claims, ctx.settings)
    with ctx.db.transaction() as tx:
        name = _name_in_records(tx, str(ctx.settings.oidc_issuer), claims)
        _add_names(tx, name, [name, *_claimed_names(claims)])
    return Caller(name=name, roles=roles)


def roles_for(claims: Claims, settings: Settings) -> list[Role]:
    groups = _groups(claims, settings.oidc_groups_claim)
    granted = {role for role, _, group in (each.partition("=") for each in settings.oidc_roles) if group in groups}
    if not granted:
        raise Forbidden(
            f"The provider knows you, but its claim `{settings.oidc_groups_claim}` lists no group that has a role "
            "here. Ask to be added to one of those in LIKEWISE_OIDC_ROLES.",
            code="role_missing",
        )
    return [role for role in ROLES if role in granted]


def link_name(ctx: AppContext, name: str, person: str, actor: str) -> None:
    """Record that whoever acts as `name` is the `person` who signs in."""
    name, person = check_name(name), check_name(person)
    with ctx.db.transaction() as tx:
        if not tx.execute("SELECT 1 FROM identities WHERE folded = %s", (folded(person),)).rowcount:
            raise NotFound(f"Nobody has signed in as {person!r}. Give the name that the console shows once they have.")
        tx.execute("INSERT INTO identity_names VALUES (%s, %s) ON CONFLICT DO NOTHING", (folded(person), folded(name)))
        audit.record(tx, actor, "token.linked", detail={"name": name, "person": person})


def _groups(claims: Claims, name: str) -> list[object]:
    """A claim's own name may hold dots, as a URL does. Otherwise they lead inside, as in `realm_access.roles`."""
    found: object = claims
    for step in [name] if name in claims else name.split("."):
        found = found.get(step) if isinstance(found, Mapping) else None
    if isinstance(found, list):
        return found
    return [found]


def _claimed_names(claims: Claims) -> list[str]:
    texts = [value.strip() for value in map(claims.get, _NAME_CLAIMS) if isinstance(value, str)]
    return [text for text in texts if 0 < len(text) <= MAX_NAME and text.isprintable()]


def _name_in_records(tx: Tx, issuer: str, claims: Claims) -> str:
    """A verified address stands alone. Any other name may be self-chosen, so it gets a suffix that no one can copy."""
    key = (issuer, str(claims["sub"]))
    names = _claimed_names(claims) or ["someone"]
    candidates = [f"{names[0][: MAX_NAME - _SUFFIX_DIGITS - 3]} ({digest(*key)[:_SUFFIX_DIGITS]})"]
    if claims.get("email_verified") is True and claims.get("email") == names[0] and "@" in names[0]:
        candidates.insert(0, names[0])
    for name in candidates:
        tx.execute("INSERT INTO identities VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING", (*key, name, folded(name)))
        if row := tx.execute("SELECT name FROM identities WHERE issuer = %s AND subject = %s", key).fetchone():
            return str(row["name"])
    raise Forbidden(f"Someone else has signed in as {candidates[-1]}. Change your name at the provider.")


def _add_names(tx: Tx, person: str, names: Iterable[str]) -> None:
    # An address that has passed to someone else stays its first holder's name in the records, and theirs alone.
    tx.execute(
        "INSERT INTO identity_names SELECT %(person)s, name FROM unnest(%(names)s::text[]) AS name"
        " WHERE name = %(person)s OR name NOT IN (SELECT folded FROM identities WHERE folded = name)"
        " ON CONFLICT DO NOTHING",
        {"person": folded(person), "names": sorted(set(map(folded, names)))},
    )
