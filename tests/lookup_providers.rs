//! Each kind of lookup is answered as the CDK CLI answers it.
