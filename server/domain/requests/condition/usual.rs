//! The conditions that the workflow editor offers. Each can be evaluated for every kind of request.

use super::Condition;

pub(crate) struct Usual {
    pub title: &'static str,
    pub source: &'static str,
}

pub(crate) const USUAL: [Usual; 7] = [
    Usual {
        title: "The namespace would have more than 8 CPUs",
        source: "quantity(request.?resulting_quota[?'requests.cpu'].orValue('0'))\
                 .isGreaterThan(quantity('8'))",
    },
    Usual {
        title: "The namespace would have more than 32Gi of memory",
        source: "quantity(request.?resulting_quota[?'requests.memory'].orValue('0'))\
                 .isGreaterThan(quantity('32Gi'))",
    },
    Usual {
        title: "It asks for the role admin",
        source: "has(request.role) && request.role == 'admin'",
    },
    Usual {
        title: "It lasts at most 8 hours",
        source: "has(request.expires_in_seconds) && request.expires_in_seconds <= 8 * 3600",
    },
    Usual {
        title: "It lasts more than 30 days, or has no end",
        source: "!has(request.expires_in_seconds) || request.expires_in_seconds > 30 * 86400",
    },
    Usual {
        title: "The namespace would allow privileged pods",
        source: "has(request.resulting_pod_security) \
                 && request.resulting_pod_security == 'privileged'",
    },
    Usual { title: "Its author owns the tenant", source: "author.owner" },
];

impl Usual {
    pub fn condition(&self) -> Condition {
        Condition(self.source.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_can_be_saved_and_tells_a_modest_request_from_a_bold_one() {
        let facts = |request, owner| json!({"request": request, "author": {"owner": owner}});
        let modest = facts(json!({"expires_in_seconds": 3600}), false);
        let quota = json!({"requests.cpu": "16", "requests.memory": "64Gi"});
        let bold = facts(
            json!({"resulting_quota": quota, "role": "admin", "resulting_pod_security": "privileged"}),
            true,
        );
        for usual in &USUAL {
            let condition = usual.condition();
            assert_eq!(condition.check(), Ok(()), "{}", usual.title);
            let is_about_short_ones = usual.title.contains("at most");
            assert_eq!(condition.holds(&modest), Ok(is_about_short_ones), "{}", usual.title);
            assert_eq!(condition.holds(&bold), Ok(!is_about_short_ones), "{}", usual.title);
        }
    }
}
