AWSTemplateFormatVersion: "2010-09-09"
Description: The role through which cdkfleet reads CloudFormation and answers lookups. IAM is global, so deploy it to one region of each account.

Parameters:
  TrustedRoleArn:
    Type: String
    Description: The role or user that cdkfleet runs as.
    AllowedPattern: "arn:[a-z-]+:iam::[0-9]{12}:(role|user)/.+"
  RoleName:
    Type: String
    Default: cdkfleet-read
  ExternalId:
    Type: String
    Default: ""
    Description: If set, `external_id` of each account must match.
  AllowDriftDetection:
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
    Description: For `drift --deep`. CloudFormation reads each resource as the caller, so this adds ReadOnlyAccess.
  AllowLookups:
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
    Description: For the context lookups of CDK apps, such as Vpc.fromLookup. This lets the role read SSM parameters.

Conditions:
  LooksUp: !Equals [!Ref AllowLookups, "true"]
  HasExternalId: !Not [!Equals [!Ref ExternalId, ""]]
  Detects: !Equals [!Ref AllowDriftDetection, "true"]

Resources:
  ReadRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Ref RoleName
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { AWS: !Ref TrustedRoleArn }
            Action: sts:AssumeRole
            Condition: !If [HasExternalId, { StringEquals: { "sts:ExternalId": !Ref ExternalId } }, !Ref AWS::NoValue]
      ManagedPolicyArns: !If [Detects, [!Sub "arn:${AWS::Partition}:iam::aws:policy/ReadOnlyAccess"], !Ref AWS::NoValue]
      Policies:
        - PolicyName: read-stacks
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - cloudformation:DescribeStacks
                  - cloudformation:GetTemplate
                  - cloudformation:ListExports
                  - cloudformation:ListImports
                  - cloudformation:ListStackResources
                  # DescribeStacks needs it when it is called without a name.
                  - cloudformation:ListStacks
                  # These two say why a change set failed its validation or a hook.
                  - cloudformation:DescribeEvents
                  - cloudformation:ListHookResults
                  # Clean-up deletes an empty stack only if it holds nobody's change set.
                  - cloudformation:ListChangeSets
                Resource: "*"
              - Effect: Deny
                Action: [kms:Decrypt, s3:GetObject, s3:GetObjectVersion, dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query, dynamodb:Scan]
                Resource: "*"
        - !If
          - LooksUp
          - PolicyName: answer-lookups
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action:
                    - ec2:DescribeAvailabilityZones
                    - ec2:DescribeImages
                    - ec2:DescribeRouteTables
                    - ec2:DescribeSecurityGroups
                    - ec2:DescribeSubnets
                    - ec2:DescribeVpcEndpointServices
                    - ec2:DescribeVpcs
                    - ec2:DescribeVpnGateways
                    - elasticloadbalancing:DescribeListeners
                    - elasticloadbalancing:DescribeLoadBalancers
                    - elasticloadbalancing:DescribeTags
                    - kms:ListAliases
                    - route53:GetHostedZone
                    - route53:ListHostedZonesByName
                    - ssm:GetParameter
                  Resource: "*"
                # Cloud Control reads each resource as the caller. These cover the types that aws-cdk-lib looks up:
                # prefix lists, ECR repositories, IAM roles, and RDS instances and clusters.
                - Effect: Allow
                  Action:
                    - cloudformation:GetResource
                    - cloudformation:ListResources
                    - ec2:DescribeAccountAttributes
                    - ec2:DescribeInternetGateways
                    - ec2:DescribeManagedPrefixLists
                    - ec2:DescribeVpcAttribute
                    - ec2:GetManagedPrefixListEntries
                    - ecr:DescribeRepositories
                    - ecr:GetLifecyclePolicy
                    - ecr:GetRepositoryPolicy
                    - ecr:ListTagsForResource
                    - iam:GetRole
                    - iam:GetRolePolicy
                    - iam:ListAttachedRolePolicies
                    - iam:ListRolePolicies
                    - rds:DescribeDBClusters
                    - rds:DescribeDBInstances
                  Resource: "*"
          - !Ref AWS::NoValue
